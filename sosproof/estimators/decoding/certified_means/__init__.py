"""A proof that a list of means is complete."""
