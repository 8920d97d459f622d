"""From a plan's cases and axes to checked cells."""

from collections.abc import Iterable, Iterator
from itertools import islice, product
from math import prod
from typing import Any

import numpy as np

from sim.errors import InputError, suggest
from sim.study.cells import Estimator, new_cell, refuse_beyond_limit
from sim.study.execution.batches import wants
from sim.study.loading.checking import checked, made, read_settings
from sim.study.loading.config import Config
from sim.study.loading.edits import flattened, top_key
from sim.study.loading.plan import RUN_KEYS, Plan
from sim.study.model import MOST_CELLS, Cell, Sizes
from sim.study.spec import is_spec

_PICKING_KEYS = ("case", "problem")  # a value for one of these picks among the cases
_SIZE_KEYS = ("replications", "block")


class Sweep:
    """Crosses cases with axes, expands each point, and checks every cell before any work starts."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._known_estimators: dict[str, Estimator] = {}
        self._latest_config: Any = None
        self._latest_estimators: dict[str, Estimator] = {}

    def cells(self) -> tuple[Cell, ...]:
        """Every cell of the plan, once."""
        axes = self.plan.axes
        cases = _selected(self._cases(), self.plan)
        for key in axes:
            if top_key(key) in (*RUN_KEYS, *_SIZE_KEYS):
                raise InputError(f"{key} takes one value, and cannot be swept (a comma separates values)")
        refuse_beyond_limit(len(cases) * prod(map(len, axes.values())))
        expand = None if self.plan.expand is None else self._function(self.plan.expand, "expand")
        cells: dict[str, Cell] = {}
        for case, values in product(cases, product(*axes.values())):
            point = dict(zip(axes, values, strict=True))
            if any(case[key] != point[key] for key in _PICKING_KEYS if key in case and key in point):
                continue
            for cell in self._cells_at(case, point, expand):
                cells.setdefault(repr(sorted(cell.values.items())), cell)  # pins can make two cases equal
            refuse_beyond_limit(len(cells))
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
            spec = checked(config["problem"], "problem")
        except InputError as error:
            if "problem" in settings and "problem" not in given:
                hint = f"the cases mix problems: this one is problem={settings['problem']}; pick one in that way"
                raise InputError(f"{error} ({hint})") from error
            raise
        return new_cell(
            values={key: value for key, value in settings.items() if key not in _SIZE_KEYS},
            problem_spec=spec,
            problem=made(spec, "problem"),
            score_spec=None if config["score"] is None else checked(config["score"], "score"),
            estimators=self._estimators(config["estimators"]),
            sizes=sizes,
        )

    def _config(self, settings: Config) -> Config:
        editor = self.plan.editor
        return editor.resolve(editor.edited(editor.config, settings))

    def _function(self, spec: Any, where: str) -> Any:
        return made(checked(spec, where), where)

    def _estimators(self, config: Any) -> dict[str, Estimator]:
        """Most cells have the very same config of estimators as the one before."""
        if not self._latest_estimators or self._latest_config is not config:
            if not isinstance(config, dict) or not any(config.values()):
                raise InputError("estimators: name at least one, as NAME: {_target_: module.function}")
            self._latest_estimators = {
                str(name): self._estimator(str(name), item) for name, item in config.items() if item
            }
            self._latest_config = config
        return self._latest_estimators

    def _estimator(self, name: str, config: Any) -> Estimator:
        text = repr((name, config))
        if text not in self._known_estimators:
            spec = checked(config, f"estimators.{name}")
            self._known_estimators[text] = Estimator.of(name, spec, made(spec, f"estimators.{name}"))
        return self._known_estimators[text]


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


def _called(function: Any, **offered: Any) -> Any:
    """Call a function with those of the offered keywords that it declares."""
    return function(**{key: value for key, value in offered.items() if wants(function, key)})


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
