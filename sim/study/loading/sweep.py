"""From a plan's cases and axes to checked cells."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import fields
from itertools import islice, product
from math import prod
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sim.errors import InputError, suggest
from sim.study.execution.batches import wants
from sim.study.loading.checking import checked, made, typed
from sim.study.loading.config import Config
from sim.study.loading.edits import flattened, top_key
from sim.study.loading.plan import RUN_KEYS, Plan
from sim.study.model import MOST_CELLS, Cell, Settings, Sizes
from sim.study.spec import TARGET, Spec, is_spec
from sim.study.storage.fingerprint import Code, digest, own_digest

SUMMARY_COLUMNS = ("estimator", "metric", "value", "mcse", "replications", "failures")
_RESERVED_COLUMNS = (*SUMMARY_COLUMNS, "block", "replication", "count", "mean", "ssd")
_PICKING_KEYS = ("case", "problem")  # a value for one of these picks among the cases
_SIZE_KEYS = ("replications", "block")
_Record = TypeVar("_Record", Sizes, Settings)


def read_settings(kind: type[_Record], config: Config) -> _Record:
    """A record of the config's keys of the same names, checked against their types."""
    return kind(**{item.name: typed(config.get(item.name), item.type, item.name) for item in fields(kind)})


def column_names(cells: Iterable[Cell]) -> dict[str, str]:
    """A swept key's last component, or the whole key where that would be ambiguous."""
    short = {key: key.rpartition(".")[2] for cell in cells for key in cell.values}
    uses = Counter([*short.values(), *_RESERVED_COLUMNS])
    return {key: name if uses[name] == 1 else key for key, name in short.items()}


class _Estimators(NamedTuple):
    """The checked estimators of a cell, by name."""

    config: Any  # that they were read from
    specs: dict[str, Spec]
    digests: dict[str, bytes]


class _Estimator(NamedTuple):
    spec: Spec
    digest: bytes


class Sweep:
    """Crosses cases with axes, expands each point, and checks every cell before any work starts."""

    def __init__(self, plan: Plan, code: Code) -> None:
        self.plan = plan
        self.code = code
        self._known_estimators: dict[str, _Estimator] = {}
        self._latest_estimators: _Estimators | None = None

    def cells(self) -> tuple[Cell, ...]:
        """Every cell of the plan, once."""
        axes = self.plan.axes
        cases = _selected(self._cases(), self.plan)
        for key in axes:
            if top_key(key) in (*RUN_KEYS, *_SIZE_KEYS):
                raise InputError(f"{key} takes one value, and cannot be swept (a comma separates values)")
        _refuse_beyond_limit(len(cases) * prod(map(len, axes.values())))
        expand = None if self.plan.expand is None else self._function(self.plan.expand, "expand")
        cells: dict[str, Cell] = {}
        for case, values in product(cases, product(*axes.values())):
            point = dict(zip(axes, values, strict=True))
            if any(case[key] != point[key] for key in _PICKING_KEYS if key in case and key in point):
                continue
            for cell in self._cells_at(case, point, expand):
                cells.setdefault(repr(sorted(cell.values.items())), cell)  # pins can make two cases equal
            _refuse_beyond_limit(len(cells))
        return tuple(cells.values())

    def _cases(self) -> list[Config]:
        cases = self.plan.cases
        if cases is None:
            return [{}]
        if is_spec(cases):
            sizes = read_settings(Sizes, self._config(self.plan.pins))
            cases = _called(self._function(cases, "cases"), replications=sizes.replications, block=sizes.block)
        return _flat_cases(cases, "cases")

    def _cells_at(self, case: Config, point: Config, expand: Any) -> Iterator[Cell]:
        """The cell of one case at one point of the axes, or the cells that `expand` makes of it."""
        given = self.plan.pins | point
        settings = _overridden(case, given, keep_sizes=is_spec(self.plan.cases)) | point
        cell = self._cell(settings, given)
        if expand is None:
            yield cell
            return
        extras = _called(
            expand,
            problem=cell.problem,
            case=settings.get("case"),
            replications=cell.sizes.replications,
            block=cell.sizes.block,
        )
        for extra in _flat_cases(extras, "expand"):
            yield self._cell(settings | _overridden(extra, given, keep_sizes=True), given)

    def _cell(self, settings: Config, given: Config) -> Cell:
        """`settings` tell the cell from the others. `given` are the pins and the axes' values."""
        config = self._config(given | settings)
        sizes = read_settings(Sizes, config)
        try:
            spec = checked(config["problem"], "problem", self.code.of_target)
        except InputError as error:
            if "problem" in settings and "problem" not in given:
                hint = f"the cases mix problems: this one is problem={settings['problem']}; pick one in that way"
                raise InputError(f"{error} ({hint})") from error
            raise
        problem = _problem(spec)
        estimators = self._estimators(config["estimators"])
        return Cell(
            values={key: value for key, value in settings.items() if key not in _SIZE_KEYS},
            problem_spec=spec,
            estimator_specs=estimators.specs,
            sizes=sizes,
            keys=self._keys(spec, sizes, estimators),
            built=problem,
        )

    def _keys(self, problem: Spec, sizes: Sizes, estimators: _Estimators) -> dict[str, bytes]:
        """For each estimator, a digest of all that its blocks in one cell depend on."""
        of_data = digest(own_digest(), _canonical(problem), self.code.of_config(problem), sizes.seed, sizes.block)
        return {name: of_data + of_estimator for name, of_estimator in estimators.digests.items()}

    def _config(self, settings: Config) -> Config:
        editor = self.plan.editor
        return editor.resolve(editor.edited(editor.config, settings))

    def _function(self, spec: Any, where: str) -> Any:
        return made(checked(spec, where, self.code.of_target), where)

    def _estimators(self, config: Any) -> _Estimators:
        """Most cells have the very same config of estimators as the one before."""
        if self._latest_estimators is None or self._latest_estimators.config is not config:
            if not isinstance(config, dict) or not any(config.values()):
                raise InputError("estimators: name at least one, as NAME: {_target_: module.function}")
            found = {str(name): self._estimator(str(name), item) for name, item in config.items() if item}
            self._latest_estimators = _Estimators(
                config=config,
                specs={name: estimator.spec for name, estimator in found.items()},
                digests={name: estimator.digest for name, estimator in found.items()},
            )
        return self._latest_estimators

    def _estimator(self, name: str, config: Any) -> _Estimator:
        text = repr((name, config))
        if text not in self._known_estimators:
            where = f"estimators.{name}"
            spec = checked(config, where, self.code.of_target)
            estimator = made(spec, where)
            if not callable(estimator):
                raise InputError(f"{where}: {spec[TARGET]} has no __call__")
            stream = name if wants(estimator, "rng") else None  # its name seeds its random numbers
            self._known_estimators[text] = _Estimator(spec, digest(_canonical(spec), self.code.of_config(spec), stream))
        return self._known_estimators[text]


def _problem(spec: Spec) -> Any:
    problem = made(spec, "problem")
    for method in ("sample", "score"):
        if not callable(getattr(problem, method, None)):
            raise InputError(f"problem: {spec[TARGET]} has no method {method}")
    return problem


def _flat_cases(cases: Any, where: str) -> list[Config]:
    """Cases from a file or a function, with dotted keys and Python's own numbers."""
    listed = list(islice(cases, MOST_CELLS + 1)) if isinstance(cases, Iterable) else []
    if not listed or not all(isinstance(case, dict) for case in listed):
        raise InputError(f"{where} must give a list of overrides, such as [{{problem.n: 10}}]")
    flat = [{key: _plain(value) for key, value in flattened(case)} for case in listed]
    for case in flat:
        for key in case:
            if top_key(key) in RUN_KEYS:
                raise InputError(f"{where}: {key} belongs to the whole run, and a case cannot set it")
    return flat


def _selected(cases: list[Config], plan: Plan) -> list[Config]:
    """The cases that the plan picks, less their choices for a part of the problem that the user has replaced."""
    for key in _PICKING_KEYS:
        cases = _picked(cases, key, wanted=plan.axes.get(key) or (plan.pins.get(key),))
    # A pinned key that any case sets is a column of the summary, so every case must have it.
    pinned = {key: plan.pins[key] for case in cases for key in case if key in plan.pins and key not in _SIZE_KEYS}
    replaced = tuple(prefix for group in plan.replaced_groups() for prefix in (f"{group}.", f"problem.{group}."))
    return [
        {key: value for key, value in (pinned | case).items() if not f"{key}.".startswith(replaced)} for case in cases
    ]


def _picked(cases: list[Config], key: str, wanted: tuple[Any, ...]) -> list[Config]:
    labels = [case[key] for case in cases if key in case]
    if not labels or not isinstance(wanted[0], str):
        return cases
    for label in wanted:
        if label not in labels:
            raise InputError(f"{key}={label}: no such case; {suggest(str(label), dict.fromkeys(map(str, labels)))}")
    return [case for case in cases if case.get(key) in wanted]


def _overridden(case: Config, given: Config, *, keep_sizes: bool) -> Config:
    """A case with the given values in place of its own.

    A function has seen the sizes that were asked for, so those of the cases that it returns are kept.
    """
    return {key: value if keep_sizes and key in _SIZE_KEYS else given.get(key, value) for key, value in case.items()}


def _refuse_beyond_limit(count: int) -> None:
    if count > MOST_CELLS:
        raise InputError(f"the sweep has {count:,} cells, beyond the limit of {MOST_CELLS:,}")


def _called(function: Any, **offered: Any) -> Any:
    """Call a function with those of the offered keywords that it declares."""
    return function(**{key: value for key, value in offered.items() if wants(function, key)})


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _canonical(spec: Spec) -> str:
    return json.dumps(spec, sort_keys=True, default=repr)
