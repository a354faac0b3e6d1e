"""The kinds of model. Each owns its keys, its tables, its fingerprint and how it is run.

Kinds load with every protocol, so they import nothing slow and refer to their runners by name.
"""
