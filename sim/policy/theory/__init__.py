"""Theorem 1's rate, the Bayes floor, and Example 1."""

import lazy_loader

# Configs use short names for these, such as sim.policy.dro.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["dro"])
