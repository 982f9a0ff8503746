"""A versioned template and JSON data in, exactly one signed archival PDF out, with the evidence."""
