"""A treatment effect from an experiment and its history, as data frames."""
