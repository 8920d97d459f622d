"""Make the random generators that code reaches for on its own follow the study's seed.

scipy's `rvs`, an unseeded forest and much borrowed code draw from `np.random` or `random`. A module or a notebook may
also hold a generator of its own, of which every worker would have an identical copy.
"""

import pickle
import random
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import blake2b
from typing import TypeAlias

import numpy as np

AnyGenerator: TypeAlias = np.random.Generator | np.random.RandomState | random.Random
GLOBAL_GENERATORS: dict[str, AnyGenerator] = {"numpy": np.random.mtrand._rand, "python": random._inst}


def _entropy(*labels: object) -> bytes:
    return blake2b(repr(labels).encode(), digest_size=16).digest()


def _seed_globals(*labels: object) -> None:
    entropy = _entropy(*labels)
    np.random.seed(np.frombuffer(entropy, np.uint32))
    random.seed(int.from_bytes(entropy[::-1]))  # both are Mersenne twisters, which one seed would make equal


@contextmanager
def globals_seeded(*labels: object) -> Iterator[None]:
    """Seed `np.random` and `random` from the labels, and put them back as they were afterwards."""
    numpy_state, python_state = np.random.get_state(), random.getstate()
    _seed_globals(*labels)
    try:
        yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)


class Streams:
    """The two global generators, and those that the user's code holds."""

    def __init__(self) -> None:
        self._held: dict[str, AnyGenerator] = {}
        self._labels: tuple[object, ...] = ()

    def adopt(self, name: str, generator: AnyGenerator) -> None:
        """Seed this generator along with the others, starting now."""
        is_known = any(generator is known for known in (*GLOBAL_GENERATORS.values(), *self._held.values()))
        if not is_known and not isinstance(generator, random.SystemRandom):
            self._held[name] = generator
            self._seed_held(name)

    def seed(self, *labels: object) -> None:
        """Give each generator a stream that depends on the labels alone."""
        self._labels = labels
        _seed_globals(*labels)
        for name in self._held:
            self._seed_held(name)

    def state(self) -> bytes:
        """It changes whenever one of the generators is drawn from."""
        return pickle.dumps([*GLOBAL_GENERATORS.values(), *self._held.values()])

    def _seed_held(self, name: str) -> None:
        generator, entropy = self._held[name], _entropy(*self._labels, name)
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)(int.from_bytes(entropy)).state
        elif isinstance(generator, np.random.RandomState):
            generator.seed(np.frombuffer(entropy, np.uint32))
        else:
            generator.seed(int.from_bytes(entropy))
