"""The kinds of asked model. Each owns its request, its answer, its service and its stand-in."""
