"""Computing blocks of replications, in worker processes."""

import lazy_loader

# Configs use short names for these, such as sim.study.backends.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["backends"])
