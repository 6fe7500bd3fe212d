"""Writing a model for other runtimes, and sending it to the Hub."""
