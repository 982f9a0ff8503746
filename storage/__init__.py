"""Records, blobs and every change to them. Each change and its audit entry share one transaction."""
