"""The HTTP server, with its backend for Label Studio."""
