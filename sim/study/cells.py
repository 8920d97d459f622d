"""Make the cells of a study, whether it comes from a file or from Python, and name their columns."""

import inspect
import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Self

from sim.errors import InputError
from sim.study.execution.batches import wants
from sim.study.model import MOST_CELLS, SUMMARY_COLUMNS, Cell, Sizes
from sim.study.results.jackknife import GROUPS
from sim.study.spec import Spec, name_of, parameters
from sim.study.storage.digests import digest

USUAL_BLOCK = 50
_LADDER = (250, USUAL_BLOCK, 5)  # sizes of the blocks of single replications; large ones cost less a replication
_RESERVED_COLUMNS = (*SUMMARY_COLUMNS, "block", "replication", "count", "mean", "ssd")


class Estimator(NamedTuple):
    """An estimator's checked config, and its part of a block's key."""

    spec: Spec
    key: bytes

    @classmethod
    def of(cls, name: str, spec: Spec, built: Any) -> Self:
        """Its name counts only if that seeds its random numbers."""
        if not callable(built):
            raise InputError(f"estimators.{name}: {name_of(spec)} is not a function, and has no __call__")
        return cls(spec, digest(_canonical(spec), name if wants(built, "rng") else None))


def new_cell(
    *,
    values: Mapping[str, Any],
    problem_spec: Spec,
    problem: Any,
    score_spec: Spec | None,
    estimators: Mapping[str, Estimator],
    sizes: Sizes,
) -> Cell:
    """A cell with its keys. They cover its config; `sim.study.storage.needs` covers code and files."""
    is_batched = callable(getattr(problem, "sample", None))
    if not is_batched:
        _check_generator(problem, name_of(problem_spec))
        sizes = in_even_blocks(sizes)
    data_key = digest(_canonical(problem_spec), _canonical(score_spec), sizes.seed, sizes.block)
    return Cell(
        values=values,
        problem_spec=problem_spec,
        estimator_specs={name: estimator.spec for name, estimator in estimators.items()},
        sizes=sizes,
        data_key=data_key,
        keys={name: data_key + estimator.key for name, estimator in estimators.items()},
        score_spec=score_spec,
        is_batched=is_batched,
        has_standard_scores=score_spec is None and not hasattr(problem, "score"),
        built=problem,
    )


def in_even_blocks(sizes: Sizes) -> Sizes:
    """Single replications need no rounding up to whole blocks, and a few slow ones should still use all cores.

    The size takes few values, since a run can be extended only with blocks of the same size.
    """
    ladder = _LADDER if sizes.block == USUAL_BLOCK else (sizes.block, min(sizes.block, _LADDER[-1]))
    largest = max((size for size in ladder if size * GROUPS <= sizes.replications), default=1)
    return replace(sizes, block=next(size for size in range(largest, 0, -1) if sizes.replications % size == 0))


def _check_generator(generator: Any, name: str) -> None:
    """It is called with a random generator and nothing else."""
    if not callable(generator):
        raise InputError(f"problem: {name} is not a function, and has no method sample")
    given = getattr(generator, "keywords", {})
    declared = list(parameters(getattr(generator, "func", generator)).values())
    declared = declared[len(getattr(generator, "args", ())) :]
    if not declared or declared[0].name in given:
        raise InputError(f"{name} must take a random generator first, as in def generate(rng, n)")
    for parameter in declared[1:]:
        is_named = parameter.kind not in (inspect.Parameter.VAR_KEYWORD, inspect.Parameter.VAR_POSITIONAL)
        if is_named and parameter.default is inspect.Parameter.empty and parameter.name not in given:
            raise InputError(f"{name} needs a value for {parameter.name!r}; set it or sweep it")


def _canonical(spec: Spec | None) -> str:
    return json.dumps(spec, sort_keys=True, default=repr)


def column_names(cells: Iterable[Cell]) -> dict[str, str]:
    """A swept key's last component, or the whole key where that would be ambiguous."""
    short = {key: key.rpartition(".")[2] for cell in cells for key in cell.values}
    uses = Counter([*short.values(), *_RESERVED_COLUMNS])
    return {key: name if uses[name] == 1 else key for key, name in short.items()}


def refuse_beyond_limit(cells: int) -> None:
    """Refuse a sweep of too many cells."""
    if cells > MOST_CELLS:
        raise InputError(f"the sweep has {cells:,} cells, beyond the limit of {MOST_CELLS:,}")
