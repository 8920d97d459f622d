"""The average treatment effect from an experiment and historical controls (Li et al. 2024)."""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported on first use, so that a process loads only what it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
