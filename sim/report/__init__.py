"""Figures, tables, claims and pages, from finished runs."""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported on first use, so that a process loads only what it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
