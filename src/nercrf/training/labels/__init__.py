"""What a run learns from: a person's labels, completed by patterns, a teacher or the model itself."""
