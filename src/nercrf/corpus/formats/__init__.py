"""A module for each format, with its test (`looks_like`), its reader and its writer."""
