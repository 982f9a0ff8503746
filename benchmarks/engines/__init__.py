"""What a team would assemble in place of engross: an engine, a PyMuPDF read-back and pyHanko.

An engine is a context manager of a template's design and a scratch folder. It gives a function from a
document in `plain` form to its PDF, and only that function is timed.
"""
