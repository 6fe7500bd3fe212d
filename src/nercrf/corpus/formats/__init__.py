"""A module for each format, its reader beside its writer. Readers follow a `Layout`, and never guess."""
