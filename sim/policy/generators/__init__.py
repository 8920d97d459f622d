"""Rewards, shifts and loggers, and the problems that are made of them."""

import lazy_loader

# Configs use short names for these, such as sim.policy.shifts.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["classification", "loggers", "rewards", "shifts"])
