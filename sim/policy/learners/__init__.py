"""Policy learners on arrays: NW-LCB, the blend that contains it, and their rivals."""

import lazy_loader

# Configs use short names for these, such as sim.policy.peers.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["peers"])
