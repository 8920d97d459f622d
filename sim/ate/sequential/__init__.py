"""Experiments over days of steps: the recursion, the market and the switchback generator."""
