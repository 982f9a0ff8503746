"""Records, blobs and every change to them. Each change and its audit entry share one transaction.

Statements that every contract runs are module constants, since building one costs more than running it.
"""
