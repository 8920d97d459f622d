"""Make the random generators that code reaches for on its own follow the study's seed.

scipy's `rvs`, an unseeded forest and much borrowed code draw from `np.random` or `random`. A module or a notebook may
also hold a generator of its own, of which every worker would have an identical copy.
"""

import pickle
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from hashlib import blake2b
from typing import Any, TypeAlias

import numpy as np

AnyGenerator: TypeAlias = np.random.Generator | np.random.RandomState | random.Random
CachedFunction: Any = type(lru_cache(len))
GLOBAL_GENERATORS: dict[str, AnyGenerator] = {"numpy": np.random.mtrand._rand, "python": random._inst}


def _entropy(*labels: object) -> bytes:
    return blake2b(repr(labels).encode(), digest_size=16).digest()


def _seed_globals(block: int, *labels: object) -> None:
    """numpy's is quick to seed only from 32 bits. Counting the blocks off gives no two of them the same stream."""
    entropy = int.from_bytes(_entropy(*labels)) + block
    np.random.seed(entropy % 2**32)
    random.seed(entropy)
    if (compiled := sys.modules.get("numba._helperlib")) is not None:  # compiled functions have generators of their own
        compiled.rnd_seed(compiled.rnd_get_np_state_ptr(), ((entropy >> 32) + block) % 2**32)
        compiled.rnd_seed(compiled.rnd_get_py_state_ptr(), ((entropy >> 64) + block) % 2**32)


@contextmanager
def globals_seeded(*labels: object) -> Iterator[None]:
    """Seed `np.random` and `random` from the labels, and put them back as they were afterwards."""
    numpy_state, python_state = np.random.get_state(), random.getstate()
    _seed_globals(0, *labels)
    try:
        yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)


class Streams:
    """The two global generators, and those that the user's code holds."""

    def __init__(self) -> None:
        self._held: dict[str, AnyGenerator] = {}
        self._caches: list[Any] = []
        self._as_seeded = b""  # the generators' state, where there are caches
        self._block = 0
        self._labels: tuple[object, ...] = ()

    def adopt_cache(self, function: Any) -> None:
        """Empty a `functools.cache` whenever it may hold something random, which would outlive its block."""
        if function not in self._caches:
            self._caches.append(function)

    def adopt(self, name: str, generator: AnyGenerator) -> None:
        """Seed this generator along with the others, starting now."""
        is_known = any(generator is known for known in (*GLOBAL_GENERATORS.values(), *self._held.values()))
        if not is_known and not isinstance(generator, random.SystemRandom):
            self._held[name] = generator
            self._seed_held(name)

    def seed(self, block: int, *labels: object) -> None:
        """Give each generator a stream that depends on a block's number and the labels alone."""
        if self._caches and self._state() != self._as_seeded:
            for function in self._caches:
                function.cache_clear()
        self._block, self._labels = block, labels
        _seed_globals(block, *labels)
        for name in self._held:
            self._seed_held(name)
        self._as_seeded = self._state() if self._caches else b""

    def _state(self) -> bytes:
        return pickle.dumps([*GLOBAL_GENERATORS.values(), *self._held.values()])

    def have_been_used(self) -> bool:
        """Whether any generator has been drawn from since it was seeded. Asking seeds them all again."""
        before = self._state()
        self.seed(self._block, *self._labels)
        return self._state() != before

    def _seed_held(self, name: str) -> None:
        generator, entropy = self._held[name], _entropy(self._block, *self._labels, name)
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)(int.from_bytes(entropy)).state
        elif isinstance(generator, np.random.RandomState):
            generator.seed(np.frombuffer(entropy, np.uint32))
        else:
            generator.seed(int.from_bytes(entropy))
