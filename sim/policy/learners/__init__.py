"""Policy learners on arrays: NW-LCB, its tuning, and its peers."""

import lazy_loader

# Configs use short names for these, such as sim.policy.peers.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["peers"])
