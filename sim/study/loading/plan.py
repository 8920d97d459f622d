"""Which cells a study asks for, once its file and the overrides have had their say."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from sim.errors import InputError
from sim.study.loading.config import Config
from sim.study.loading.edits import ABSENT, Editor, flattened, lookup, top_key
from sim.study.loading.overrides import Override, parse_override
from sim.study.model import Settings, Sizes
from sim.study.spec import TARGET, is_spec

PLAN_KEYS = ("sweep", "cases", "expand", "quick")
RUN_KEYS = ("backend", "rate", *(item.name for item in fields(Settings)))  # no cell may differ in these
STUDY_KEYS = ("problem", "score", "estimators", "case", *PLAN_KEYS, *RUN_KEYS, *(item.name for item in fields(Sizes)))


@dataclass
class Plan:
    """The cells are every case, crossed with every value of each axis, and then expanded."""

    editor: Editor  # holds the config that all cells start from
    cases: Any = None  # a list of settings, or the spec of a function that gives one
    expand: Any = None  # the spec of a function that turns one cell into several
    quick: Any = None  # the overrides that --quick stands for
    axes: dict[str, tuple[Any, ...]] = field(default_factory=dict)  # the swept keys, and their values
    pins: Config = field(default_factory=dict)  # single values, which like an axis win over a case's own

    def add_axes(self, sweep: Any) -> None:
        """Take the axes of a file's `sweep`."""
        if not isinstance(sweep or {}, dict):
            raise InputError("sweep must map keys to values, such as {problem.n: '10,20'}")
        for key, written in flattened(sweep or {}):
            match written:
                case None:  # a study that extends another may drop an axis
                    continue
                case str():
                    values = parse_override(f"{key}={written.strip()}").values
                case list():
                    values = tuple(written)
                case _:
                    values = (written,)
            if not values:
                raise InputError(f"sweep: {key} has no values")
            self.axes[self._standard_key(key, values)] = values

    def pin_over_inherited(self, written: Config) -> None:
        """What a file sets wins over the axes and cases that it inherits, just as on the command line."""
        swept_here = dict(flattened(written.get("sweep") or {}))
        inherits_cases = bool(self.cases) and "cases" not in written
        settings = {key: value for key, value in written.items() if key in ("problem", "estimators")}
        for key, value in flattened(settings):
            if key in swept_here or value is None:
                continue
            if key in self.axes:
                self.axes[key] = (value,)
            elif is_spec(value) or inherits_cases:
                self.pins[key] = value

    def read(self, text: str) -> Override:
        """An override, with its key in the standard spelling."""
        override = parse_override(text)
        return Override(self._standard_key(override.key, override.values), override.values, override.adds)

    def is_changed_by(self, override: Override) -> bool:
        """Whether an override could change what is computed, and not just where."""
        key = override.key
        if top_key(key) in ("jobs", "backend"):
            return False
        may_vary_by_case = key in repr(self.cases) or (self.expand is not None and key.startswith("problem."))
        present = self.axes.get(key, (lookup(self.editor.config, key, ABSENT),))
        return may_vary_by_case or override.values != present

    def apply(self, override: Override) -> None:
        """Record an override as an axis, a pinned value, or a change to the config's shape."""
        key = override.key
        if top_key(key) == "sweep":
            raise InputError(f"{key}: set a swept key directly, as in {key.removeprefix('sweep.')}=1,2")
        if top_key(key) in PLAN_KEYS:
            self._edit_own_key(override)
        elif override.values:
            self._set(override)
        else:
            self._delete(key)

    def replaced_groups(self) -> list[str]:
        """The problem's parts, such as `shift`, that get a target of the user's. No group may then choose them."""
        groups = []
        for key, value in self.pins.items():
            parts = [*key.split("."), TARGET] if is_spec(value) else key.split(".")
            match parts:
                case ["problem", group, "_target_"]:
                    groups.append(group)
        return groups

    def first_point(self) -> Config:
        """The config with the pins, and the first value of each axis, set and its interpolations filled in."""
        pinned = self.editor.edited(self.editor.config, self.pins)
        first_values = {key: values[0] for key, values in self.axes.items()}
        return self.editor.resolve(self.editor.edited(pinned, first_values))

    def as_config(self) -> Config:
        """The plan as a study's file would give it."""
        sweep = {key: list(values) for key, values in self.axes.items()}
        keys = {"sweep": sweep, "cases": self.cases, "expand": self.expand}
        return {key: value for key, value in keys.items() if value}

    def _standard_key(self, key: str, values: Sequence[Any]) -> str:
        """`problem.reward=series` and `reward=series` are one axis."""
        if values and all(isinstance(value, str) for value in values):
            return self.editor.group_of(key) or key
        return key

    def _edit_own_key(self, override: Override) -> None:
        if len(override.values) > 1:
            raise InputError(f"{override.key} takes one value, and cannot be swept")
        name = top_key(override.key)
        value = override.values[0] if override.values else None
        edited = self.editor.edited({name: getattr(self, name)}, {override.key: value})
        setattr(self, name, edited[name])

    def _set(self, override: Override) -> None:
        key, values, editor = override.key, override.values, self.editor
        if override.adds and top_key(key) in STUDY_KEYS and editor.group_of(key) is None:
            editor.config = editor.edited(editor.config, {key: values[0]}, adds=True)
        if len(values) > 1 or key in self.axes:
            self.pins.pop(key, None)
            self.axes[key] = values
        else:
            self.pins[key] = values[0]

    def _delete(self, key: str) -> None:
        """Drop an axis, or else a key. A key that every study has becomes null."""
        self.pins.pop(key, None)
        if key in self.axes:
            del self.axes[key]
            return
        nulls = {name: None for name in self.editor.config if name in STUDY_KEYS}
        self.editor.config = nulls | self.editor.edited(self.editor.config, {key: ABSENT})
