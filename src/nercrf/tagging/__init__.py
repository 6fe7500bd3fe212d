"""Finding entities with a trained model."""
