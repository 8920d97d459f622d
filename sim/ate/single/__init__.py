"""A single-stage experiment: its samples, outcome models, scores and generator."""
