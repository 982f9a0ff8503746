"""A school's template versions and drafts."""
