"""Networks, one to a file, and the trainer that fits them all."""
