"""From blocks to pages of placed marks. Nothing here knows PDF."""
