"""A run's design in words, from its config alone, so that every study's page can give it."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from sim.report.looks import label
from sim.report.wording import listed
from sim.study.results.run import Run

_MOST_VALUES = 8  # of one key, beyond which they are counted
_NOT_DESIGN = (
    "replications",
    "max_replications",
    "precision",
    "block",
    "seed",
    "jobs",
    "backend",
    "timeout",
    "measures",
)


def size_of(run: Run) -> str:
    """A sentence on the number of settings and replications, and the seed."""
    if not run.cells:
        return "Nothing is simulated."
    counts = sorted({cell.replications for cell in run.cells})
    replications = f"{counts[0]:,}" if len(counts) == 1 else f"{counts[0]:,} to {counts[-1]:,}"
    settings = "one setting" if len(run.cells) == 1 else f"each of {len(run.cells):,} settings"
    seeds = _values(cell.cell.sizes.seed for cell in run.cells)
    return f"There are {replications} replications of {settings}, from seed {seeds}."


def departure_of(run: Run) -> str:
    """A warning, if the words of the study's report were written for another design than this run's."""
    study = run.study
    if study.report is None:
        return ""
    changes = [text for text in study.overrides if re.split(r"[.=]", text.lstrip("+~"))[0] not in _NOT_DESIGN]
    original = study.report.stem.removesuffix("_report")
    if changes:
        difference = f"This run changes the design of {original}, with {listed(changes)}."
    elif original != study.name:
        difference = f"This study extends {original}, and may change its design."
    else:
        return ""
    return (
        f"{difference} The aim, the design and the claims are worded for the original, so these verdicts do not "
        "count for or against their sources. The settings below are those that were run."
    )


def setup_of(run: Run) -> dict[str, str]:
    """The generator, its fixed settings, what varies, and the estimators."""
    if not run.cells:
        return {}
    specs = [cell.cell.problem_spec for cell in run.cells]
    fixed = {
        key: f"{key} = {_value(value)}"
        for key, value in specs[0].items()
        if _is_plain(value) and not key.startswith("_") and all(spec.get(key) == value for spec in specs)
    }
    setup = {}
    if run.study.path is not None:  # a function that was passed from Python has only an internal name
        setup["Data from"] = _values(spec.get("_target_") for spec in specs)
    setup["Fixed"] = ", ".join(fixed.values())
    for key, column in run.study.columns.items():
        if key.removeprefix("problem.") not in fixed:
            setup[f"Values of {column}"] = _values(cell.cell.values.get(key) for cell in run.cells)
    setup["Estimators"] = listed([label(name) for name in run.estimators])
    return {heading: text for heading, text in setup.items() if text}


def _is_plain(value: object) -> bool:
    return isinstance(value, int | float | str | list)


def _value(value: Any) -> str:
    if isinstance(value, Mapping):
        return str(value.get("_target_", dict(value)))
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _values(values: Iterable[Any]) -> str:
    given = [value for value in values if _is_plain(value) or isinstance(value, Mapping)]
    distinct = list(dict.fromkeys(map(_value, given)))
    if len(distinct) <= _MOST_VALUES:
        return listed(distinct)
    if all(isinstance(value, int | float) for value in given):
        return f"{len(distinct):,}, from {_value(min(given))} to {_value(max(given))}"
    return f"{', '.join(distinct[:_MOST_VALUES])} and {len(distinct) - _MOST_VALUES:,} more"
