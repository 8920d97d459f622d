"""From cases and axes to checked cells."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from itertools import islice, product
from math import prod
from typing import Any, TypeVar

import numpy as np

from sim.errors import InputError, suggest
from sim.study.execution.batches import wants
from sim.study.loading.config import Config
from sim.study.loading.edits import Editor, flattened
from sim.study.model import MOST_CELLS, Cell, Settings, Sizes
from sim.study.spec import TARGET, Spec, checked, is_spec, made, typed
from sim.study.storage.fingerprint import Code, digest, own_digest

SUMMARY_COLUMNS = ("estimator", "metric", "value", "mcse", "replications", "failures")
RUN_KEYS = ("backend", *(field.name for field in fields(Settings)))
_PICKS = ("case", "problem")
_SIZE_KEYS = ("replications", "block")
_T = TypeVar("_T", Sizes, Settings)


def read_settings(kind: type[_T], config: Config) -> _T:
    return kind(**{item.name: typed(config.get(item.name), item.type, item.name) for item in fields(kind)})


def column_names(cells: Iterable[Cell]) -> dict[str, str]:
    """A swept key's last component, or the whole key where that would be ambiguous."""
    short = {key: key.rpartition(".")[2] for cell in cells for key in cell.values}
    taken = Counter([*short.values(), *SUMMARY_COLUMNS, "block", "replication", "count", "mean", "ssd"])
    return {key: name if taken[name] == 1 else key for key, name in short.items()}


def replaced_groups(pins: Mapping[str, Any]) -> list[str]:
    """The problem's parts, such as `shift`, that get a target of the user's. No group may then choose them."""
    keys = (f"{key}.{TARGET}" if is_spec(value) else key for key, value in pins.items())
    return [parts[1] for key in keys if (parts := key.split("."))[::2] == ["problem", TARGET] and len(parts) == 3]


def _selected(cases: list[Config], pins: Mapping[str, Any], axes: Mapping[str, Sequence[Any]]) -> list[Config]:
    """A value for `case` or `problem` picks among the cases that differ in it. Other pins apply to all."""
    for key in _PICKS:
        wanted, known = axes.get(key) or [pins.get(key)], [case[key] for case in cases if key in case]
        if known and isinstance(wanted[0], str):
            if unknown := [name for name in wanted if name not in known]:
                raise InputError(
                    f"{key}={unknown[0]}: no such case; {suggest(str(unknown[0]), dict.fromkeys(map(str, known)))}"
                )
            cases = [case for case in cases if case.get(key) in wanted]
    gone = tuple(prefix for group in replaced_groups(pins) for prefix in (f"{group}.", f"problem.{group}."))
    varied = {key: pins[key] for case in cases for key in case if key in pins and key not in _SIZE_KEYS}
    return [{key: value for key, value in (varied | case).items() if not f"{key}.".startswith(gone)} for case in cases]


def _refuse_beyond_limit(count: int) -> None:
    if count > MOST_CELLS:
        raise InputError(f"the sweep has {count:,} cells, beyond the limit of {MOST_CELLS:,}")


class Sweep:
    """Crosses cases with axes, expands each point, and checks every cell before any work starts."""

    def __init__(self, editor: Editor, code: Code) -> None:
        self.editor, self.code = editor, code
        self._seen: dict[str, tuple[Spec, bytes]] = {}
        self._last: tuple[Any, dict[str, Spec], dict[str, bytes]] | None = None

    def cells(
        self, cases: Any, axes: Mapping[str, Sequence[Any]], pins: Mapping[str, Any], expand: Any
    ) -> tuple[Cell, ...]:
        """`pins` are single values from the command line. Like an axis, they win over a case's own."""
        if scaled := is_spec(cases):  # a function sees the sizes asked for, so those it returns are final
            sizes = read_settings(Sizes, self.editor.resolve(self.editor.edited(self.editor.config, pins)))
            cases = _called(self._function(cases, "cases"), replications=sizes.replications, block=sizes.block)
        listed = _selected(self._cases([{}] if cases is None else cases, "cases"), pins, axes)
        if fixed := [key for key in axes if key.partition(".")[0] in (*RUN_KEYS, *_SIZE_KEYS)]:
            raise InputError(f"{fixed[0]} takes one value, and cannot be swept (a comma separates values)")
        _refuse_beyond_limit(len(listed) * prod(map(len, axes.values())))
        grow = None if expand is None else self._function(expand, "expand")
        cells: dict[str, Cell] = {}
        for case, point in product(listed, product(*axes.values())):
            given = {**pins, **dict(zip(axes, point, strict=True))}
            if any(case.get(key, given.get(key)) != given[key] for key in _PICKS if key in axes):
                continue
            settings = {
                key: value if scaled and key in _SIZE_KEYS else given.get(key, value) for key, value in case.items()
            }
            settings |= {key: given[key] for key in axes}
            for cell in self._expanded(settings, given, grow):
                cells.setdefault(repr(sorted(cell.values.items(), key=lambda item: item[0])), cell)
            _refuse_beyond_limit(len(cells))
        return tuple(cells.values())

    def _expanded(self, settings: Config, given: Config, grow: Any) -> Iterator[Cell]:
        cell = self._cell(settings, given)
        if grow is None:
            yield cell
            return
        sizes = {"replications": cell.sizes.replications, "block": cell.sizes.block}
        for extra in self._cases(_called(grow, problem=cell.problem, case=settings.get("case"), **sizes), "expand"):
            extra = {key: value if key in _SIZE_KEYS else given.get(key, value) for key, value in extra.items()}
            yield self._cell(settings | extra, given)

    def _function(self, spec: Any, where: str) -> Any:
        return made(checked(spec, where, self.code.of_target), where)

    def _cases(self, cases: Any, where: str) -> list[Config]:
        listed = list(islice(cases, MOST_CELLS + 1)) if isinstance(cases, Iterable) else []
        if not listed or not all(isinstance(case, dict) for case in listed):
            raise InputError(f"{where} must give a list of overrides, such as [{{problem.n: 10}}]")
        flat = [
            {key: value.item() if isinstance(value, np.generic) else value for key, value in flattened(case)}
            for case in listed
        ]
        if shared := [key for case in flat for key in case if key.partition(".")[0] in RUN_KEYS]:
            raise InputError(f"{where}: {shared[0]} belongs to the whole run, and a case cannot set it")
        return flat

    def _cell(self, settings: Config, given: Config) -> Cell:
        config = self.editor.resolve(self.editor.edited(self.editor.config, given | settings))
        sizes = read_settings(Sizes, config)
        try:
            spec = checked(config["problem"], "problem", self.code.of_target)
        except InputError as error:
            if "problem" not in settings or "problem" in given:
                raise
            raise InputError(
                f"{error} (the cases mix problems: this one is problem={settings['problem']}; pick one in that way)"
            ) from error
        problem = made(spec, "problem")
        for method in ("sample", "score"):
            if not callable(getattr(problem, method, None)):
                raise InputError(f"problem: {spec['_target_']} has no method {method}")
        specs, digests = self._estimators(config["estimators"])
        shared = digest(own_digest(), _canonical(spec), self.code.of_config(spec), sizes.seed, sizes.block)
        values = {key: value for key, value in settings.items() if key not in _SIZE_KEYS}
        return Cell(values, spec, specs, sizes, {name: shared + own for name, own in digests.items()}, problem)

    def _estimators(self, config: Any) -> tuple[dict[str, Spec], dict[str, bytes]]:
        """Checked specs and their digests. Most cells have the very same config as the one before."""
        if self._last is None or self._last[0] is not config:
            if not isinstance(config, dict) or not any(config.values()):
                raise InputError("estimators: name at least one, as NAME: {_target_: module.function}")
            found = {str(name): self._estimator(str(name), item) for name, item in config.items() if item}
            self._last = config, {name: found[name][0] for name in found}, {name: found[name][1] for name in found}
        return self._last[1:]

    def _estimator(self, name: str, item: Any) -> tuple[Spec, bytes]:
        if (seen := repr((name, item))) not in self._seen:
            where = f"estimators.{name}"
            spec = checked(item, where, self.code.of_target)
            if not callable(estimator := made(spec, where)):
                raise InputError(f"{where}: {spec['_target_']} has no __call__")
            stream = name if wants(estimator, "rng") else None
            self._seen[seen] = spec, digest(_canonical(spec), self.code.of_config(spec), stream)
        return self._seen[seen]


def _called(function: Any, **offered: Any) -> Any:
    """Call a function with those of the offered keywords that it declares."""
    return function(**{key: value for key, value in offered.items() if wants(function, key)})


def _canonical(spec: Spec) -> str:
    return json.dumps(spec, sort_keys=True, default=repr)
