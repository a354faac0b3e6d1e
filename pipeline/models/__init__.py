"""The kinds of model. Each owns its keys, its tables, its fingerprint and how it is run.

They load with every protocol, so they import nothing slow, and name the code that does the work.
"""
