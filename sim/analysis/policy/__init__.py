"""A policy from a log and a table of targets, as data frames."""
