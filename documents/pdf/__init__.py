"""From pages of placed marks to a PDF/A-2a and PDF/UA-1 file."""
