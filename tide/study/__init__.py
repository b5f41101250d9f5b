"""Reader studies: kits out, answers in."""
