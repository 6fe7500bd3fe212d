"""The server as Label Studio's ML backend: suggestions for its tasks, and training on their corrections."""
