"""Child processes, for work that may crash, hang or eat memory, and what they are asked to do.

The modules of calls import their libraries only when called, so that the parent never loads them.
"""
