"""Text to be tagged, which `predict`, `select`, `redact` and `--unlabelled` all read here."""
