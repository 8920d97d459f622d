"""From Python functions to a checked `Study`. It needs neither a file nor Hydra."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sim.errors import InputError, require, suggest
from sim.study.cells import Estimator, column_names, new_cell, refuse_beyond_limit
from sim.study.model import Settings, Sizes, Study
from sim.study.spec import TARGET, VALUE, build, keywords_of
from sim.study.storage.plugins import Plugins

Sweep = Mapping[str, Any] | Sequence[Mapping[str, Any]]
_PLAIN = (type(None), bool, int, float, str)


class Functions(NamedTuple):
    """What `sim.simulate` is given in place of a config."""

    generate: Any
    estimators: Mapping[str, Callable[..., Any]]
    score: Callable[..., Any] | None


class _Level(NamedTuple):
    """One value of a swept argument."""

    label: Any  # in the summary
    config: Any  # in the generator's spec


def study_of(
    functions: Functions, sweep: Sweep | None, sizes: Sizes, settings: Settings, *, backend: str, name: str | None
) -> Study:
    """Check the arguments of `sim.simulate`, and pack its functions as they are now."""
    is_named_well = name is None or (isinstance(name, str) and re.fullmatch(r"\w[\w .-]*", name) is not None)
    require(is_named_well, "name", name, "fit to name a folder: letters, digits, spaces, dots, - and _")
    if not isinstance(functions.estimators, Mapping) or not functions.estimators:
        raise InputError('estimators must name at least one function, as in {"mean": np.mean}')
    require(functions.score is None or callable(functions.score), "score", functions.score, "a function")

    plugins = Plugins([Path.cwd()])
    pack = plugins.shipment.add
    generator = {TARGET: pack(functions.generate, "the generator")}
    score = None if functions.score is None else {TARGET: pack(functions.score, "score")}
    specs = {str(key): {TARGET: pack(each, f"the estimator {key!r}")} for key, each in functions.estimators.items()}
    points = _points(sweep, pack)
    _check_keys({key for point in points for key in point}, functions.generate)
    with plugins.active():
        estimators = {key: Estimator.of(key, spec, build(spec)) for key, spec in specs.items()}
        cells = []
        for point in points:
            spec = generator | {key: level.config for key, level in point.items()}
            values = {f"problem.{key}": level.label for key, level in point.items()}
            cells.append(
                new_cell(
                    values=values,
                    problem_spec=spec,
                    problem=build(spec),
                    score_spec=score,
                    estimators=estimators,
                    sizes=sizes,
                )
            )

    swept = {key: list(dict.fromkeys(cell.values.get(key) for cell in cells)) for key in column_names(cells)}
    config = {"problem": generator, "score": score, "estimators": specs, "sweep": swept}
    return Study(
        name=name or "simulation",
        run_name=name or "simulation",
        reference="",
        overrides=(),
        quick=False,
        path=None,
        report=None,
        config=config | asdict(sizes) | asdict(settings),
        settings=settings,
        backend=_backend(backend),
        cells=tuple(cells),
        columns=column_names(cells),
        plugins=plugins,
    )


def _backend(backend: str) -> dict[str, Any]:
    if backend == "local":
        return {TARGET: "sim.study.backends.Local"}
    is_address = isinstance(backend, str) and ":" in backend
    require(backend == "dask" or is_address, "backend", backend, "'local', 'dask' or a Dask scheduler's address")
    return {TARGET: "sim.study.backends.Dask", "address": backend if is_address else None}


def _points(sweep: Sweep | None, pack: Callable[[object, str], str]) -> list[dict[str, _Level]]:
    """Every combination of a dictionary's values, or else the listed cases."""
    if sweep is None or isinstance(sweep, Mapping):
        axes = {key: _levels(key, values, pack) for key, values in (sweep or {}).items()}
        refuse_beyond_limit(prod(map(len, axes.values())))
        return [dict(zip(axes, levels, strict=True)) for levels in product(*axes.values())]
    if not isinstance(sweep, Sequence) or not sweep or not all(isinstance(case, Mapping) for case in sweep):
        raise InputError('sweep must map arguments to values, as in {"n": [10, 40]}, or be a list of cases')
    refuse_beyond_limit(len(sweep))
    points = [{key: _level(key, _label(value), value, pack) for key, value in case.items()} for case in sweep]
    _refuse_twins("sweep", [{key: point[key].label for key in sorted(point)} for point in points])
    return points


def _levels(key: str, values: Any, pack: Callable[[object, str], str]) -> list[_Level]:
    """A dictionary gives each value a label, and a single value is the same in every cell."""
    if isinstance(values, Mapping):
        labelled = [(_label(label), value) for label, value in values.items()]
    elif isinstance(values, Iterable) and not isinstance(values, str | bytes | type) and not hasattr(values, "columns"):
        labelled = [(_label(value), value) for value in (sorted(values) if isinstance(values, set) else values)]
    else:
        labelled = [(_label(values), values)]
    if not labelled:
        raise InputError(f"sweep: {key} has no values")
    _refuse_twins(f"sweep: {key}", [label for label, _ in labelled])
    return [_level(key, label, value, pack) for label, value in labelled]


def _level(key: str, label: Any, value: Any, pack: Callable[[object, str], str]) -> _Level:
    value = value.item() if isinstance(value, np.generic) else value
    return _Level(label, value if type(value) in _PLAIN else {VALUE: pack(value, f"the value of {key!r}")})


def _label(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if type(value) in _PLAIN:
        return value
    text = getattr(value, "__name__", None) or " ".join(str(value).split())
    return type(value).__name__ if " at 0x" in text or len(text) > 80 else text


def _refuse_twins(where: str, labels: list[Any]) -> None:
    seen = set()
    for label in labels:
        if repr(label) in seen:
            raise InputError(
                f"{where} has {label!r} twice. If those are different things, label them, as in "
                '{"errors": {"normal": first, "skewed": second}}'
            )
        seen.add(repr(label))


def _check_keys(keys: set[str], generate: Any) -> None:
    require(callable(generate) or hasattr(generate, "sample"), "generate", generate, "a function")
    known = keywords_of(generate) if callable(generate) else []
    for key in sorted(keys, key=str) if known is not None else ():
        if key not in (known or ()):
            raise InputError(f"sweep: the generator has no argument {key!r}; {suggest(str(key), known or ())}")
