"""The types that every other layer exchanges."""
