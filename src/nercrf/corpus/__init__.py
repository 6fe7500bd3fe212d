"""Readers and writers for labelled corpora and plain text."""
