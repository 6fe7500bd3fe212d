"""The tags that labels allow, batches of chains, and all that is read off them."""
