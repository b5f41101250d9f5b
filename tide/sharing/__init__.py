"""From your own frames to a synthetic set that can be shared: train, generate, evaluate."""
