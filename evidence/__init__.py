"""Verifying PDFs, audit chains and bundles, on plain values and without I/O."""
