"""The cells of a data file, and the exact numbers that they stand for."""
