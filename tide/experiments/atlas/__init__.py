"""The second paper's experiments, on stand-ins for its private data."""
