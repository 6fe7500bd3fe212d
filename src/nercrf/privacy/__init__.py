"""What to remove from a text, what to call it, and how to put it back."""
