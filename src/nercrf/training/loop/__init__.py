"""Taking steps: the plan, the loss, the optimiser, and the state to resume from."""
