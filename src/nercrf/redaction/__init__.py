"""What to remove from a text, what to call it, and how to put it back."""

from nercrf.redaction.files import redact_files
from nercrf.redaction.restoring import restore_files

__all__ = ["redact_files", "restore_files"]
