"""What a study is once its config has been read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from sim.errors import require
from sim.study.spec import Spec, build
from sim.study.storage.plugins import Plugins

MOST_CELLS = 1_000_000
MOST_BLOCKS = 10_000_000  # in one cell

MOST_KEPT_UNASKED = 250_000  # replications times estimators, up to which every one's scores cost little to keep
SUMMARY_COLUMNS = ("estimator", "metric", "value", "mcse", "replications", "failures")


class Problem(Protocol):
    """Draws a whole block of replications at once, which is faster than a generator of one.

    Without `score`, it gets the standard scores. It may also have `replication_bytes`, its rough memory need, and
    `compile()`, which the parent calls before workers start. If its `shared_design` is true, the replications of a
    block may depend on each other, and the error of a mean score comes from whole blocks.
    """

    def sample(self, rng: np.random.Generator, size: int) -> tuple[Any, Any]:
        """The data and the truth of `size` replications."""

    def score(self, output: Any, truth: Any) -> Mapping[str, Any]:
        """Each metric, with one number a replication."""


@dataclass(frozen=True)
class Sizes:
    """The settings that a case may change."""

    replications: int
    block: int
    seed: int

    def __post_init__(self) -> None:
        require(self.replications >= 1, "replications", self.replications, "at least 1")
        require(self.block >= 1, "block", self.block, "at least 1")
        require(self.seed >= 0, "seed", self.seed, "at least 0")
        limit = f"at most the limit of {MOST_BLOCKS:,} blocks; raise block"
        require(self.blocks <= MOST_BLOCKS, "replications", self.replications, limit)

    @property
    def blocks(self) -> int:
        """Replications are rounded up to whole blocks."""
        return ceil(self.replications / self.block)


@dataclass(frozen=True)
class Settings:
    """The settings of a whole run."""

    jobs: int | None
    precision: float | None
    max_replications: int
    metric: str | None
    timeout: float | None  # seconds for one call of a generator or an estimator
    measures: Sequence[str]  # asked for beyond the usual ones

    def __post_init__(self) -> None:
        valid = self.jobs in (None, -1) or 1 <= (self.jobs or 0) <= 10_000
        require(valid, "jobs", self.jobs, "from 1 to 10,000, or null for all cores")
        require(self.precision is None or 0 < self.precision < 1, "precision", self.precision, "between 0 and 1")
        require(self.max_replications >= 1, "max_replications", self.max_replications, "at least 1")
        require(self.timeout is None or self.timeout > 0, "timeout", self.timeout, "above 0")
        are_names = all(isinstance(name, str) for name in self.measures)
        require(are_names, "measures", self.measures, "a list of names, such as [median_bias, q90_mse]")


@dataclass(frozen=True)
class Cell:
    """One point of the sweep."""

    values: Mapping[str, Any]  # the swept keys, in full
    problem_spec: Spec
    estimator_specs: Mapping[str, Spec]
    sizes: Sizes
    data_key: bytes  # a digest of the problem's config, the seed and the block's size
    keys: Mapping[str, bytes]  # for each estimator: that, and a digest of its own config
    score_spec: Spec | None = None  # in place of the problem's own `score`
    is_batched: bool = True  # False for a generator of one replication
    has_standard_scores: bool = False  # for lack of any score of its own
    built: Any = field(default=None, repr=False, compare=False)

    @cached_property
    def problem(self) -> Any:
        """The problem, or the generator with its settings."""
        return build(self.problem_spec) if self.built is None else self.built

    def __getstate__(self) -> dict[str, Any]:
        """Workers rebuild the problem, after they have loaded the plug-ins."""
        return {name: value for name, value in vars(self).items() if name not in ("built", "problem")}


@dataclass(frozen=True)
class Study:
    """A checked study, from a file or from `sim.simulate`."""

    name: str
    run_name: str  # the name, and a digest if overrides change what is computed
    reference: str  # what to type for it on the command line
    overrides: tuple[str, ...]
    quick: bool
    path: Path | None  # of its file
    report: Path | None
    config: Mapping[str, Any]  # after overrides, before the sweep
    settings: Settings
    backend: Spec
    cells: tuple[Cell, ...]
    columns: Mapping[str, str]  # each swept key's column in the summary
    plugins: Plugins
    has_quick_version: bool = False
    description: str = ""  # the comment that opens its file
