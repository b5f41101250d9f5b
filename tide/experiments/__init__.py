"""The protocols, which join data, models and metrics, and the store of their results."""
