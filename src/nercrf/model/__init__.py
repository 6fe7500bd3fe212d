"""The backbone with its CRF head, its checkpoints, and the torch engine."""
