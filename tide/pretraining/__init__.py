"""Training Swell's base on SEE-AI: `python -m tide.pretraining`. It is meant for a GPU."""
