"""Tools for a template's author: check it, compare two versions, picture its pages, start from Word."""
