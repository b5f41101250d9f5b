"""What the figures in docs/speed.md come from: `make bench`."""
