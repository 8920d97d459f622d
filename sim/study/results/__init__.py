"""A finished run, and the numbers that are measured from it."""
