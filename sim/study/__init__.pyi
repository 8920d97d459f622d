from .execution import backends as backends
