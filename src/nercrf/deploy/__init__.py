"""Putting a model to work: bulk runs, export, the HTTP server and the spaCy component."""
