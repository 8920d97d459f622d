"""From a study's name and overrides to a checked `Study`."""

import re
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from sim.errors import InputError, suggest
from sim.study.loading.catalog import EXPERIMENTS, configs, find_study
from sim.study.loading.config import Composer, Config, Override, parse_override
from sim.study.loading.edits import DELETE, Editor, flattened, lookup
from sim.study.loading.sweep import RUN_KEYS, Sweep, column_names, read_settings, replaced_groups
from sim.study.model import Cell, Settings, Sizes, Study
from sim.study.spec import checked, is_spec, made
from sim.study.storage.fingerprint import Code, digest

_PLAN_KEYS = ("sweep", "cases", "expand", "quick")
_KEYS = ("problem", "estimators", "case", *_PLAN_KEYS, *RUN_KEYS, *(field.name for field in fields(Sizes)))


def load(study: str | Path, overrides: Sequence[str] = (), *, quick: bool = False) -> Study:
    """Read and check a study. Any mistake in it raises `InputError` here, before work starts."""
    path = find_study(str(study))
    composer = Composer(path)
    config, own, parents = composer.study()
    _refuse_stray_keys(config, path)
    plan = {key: config.pop(key, None) for key in _PLAN_KEYS}
    editor = Editor(composer, config)
    if isinstance(config["backend"], str):
        editor.config = editor.edited(config, {"backend": config["backend"]})
    axes = _axes(plan["sweep"], editor)
    pins = _own_pins(own, axes, plan) if parents else {}
    changes: dict[str, tuple[Any, ...]] = {}
    if isinstance(overrides, str):
        raise InputError(f"overrides must be a list, such as [{overrides!r}]")
    for text in (*(plan["quick"] or () if quick else ()), *overrides):
        override = parse_override(str(text))
        key = _standard_key(override.key, override.values, editor)
        if _changes_results(key, override, axes, editor.config, plan) and text in overrides:
            changes[key] = override.values
        _apply(key, override, editor, plan, axes, pins)

    for group in replaced_groups(pins):
        axes.pop(group, None)
    code = Code(path.parent, Path.cwd(), EXPERIMENTS)
    config = editor.edited(editor.config, pins)
    settled = editor.resolve(editor.edited(config, {key: values[0] for key, values in axes.items()}))
    backend = checked(settled["backend"], "backend", code.of_target)
    made(backend, "backend")
    settings = read_settings(Settings, settled)
    report = _report(composer, path, parents)
    cells: tuple[Cell, ...] = ()
    if config["problem"] is not None or plan["cases"] or "problem" in axes:
        cells = Sweep(editor, code).cells(plan["cases"], axes, pins, plan["expand"])
    elif config["estimators"] or axes or report is None:
        raise InputError(f"{path.name} has no problem, so there is nothing to simulate or sweep")
    else:
        for key in (key for key in settled if is_spec(settled[key])):
            made(checked(settled[key], key, code.of_target), key)
    suffix = f"-{digest(sorted(changes.items(), key=str)).hex()[:8]}" if changes else ""
    layout = {"sweep": {key: list(values) for key, values in axes.items()}, "cases": plan["cases"]}
    return Study(
        name=path.stem,
        run_name=path.stem + suffix,
        reference=str(study),
        overrides=tuple(overrides),
        quick=quick,
        path=path,
        report=report,
        config=settled | {key: value for key, value in (layout | {"expand": plan["expand"]}).items() if value},
        settings=settings,
        backend=backend,
        cells=cells,
        columns=column_names(cells),
        plugins=code.plugins,
    )


def _refuse_stray_keys(config: Config, path: Path) -> None:
    """A key of the user's own is a variable, so an interpolation must mention it.

    A study with nothing to simulate may instead hold configs for its report to build.
    """
    used = set(re.findall(r"\$\{(?:[\w.]+:)?\.*(\w+)", repr(config)))
    for key in config:
        subject = config["problem"] is None and not config["estimators"] and is_spec(config[key])
        if key not in _KEYS and key not in used and not subject:
            raise InputError(f"{path.name}: {key}: no such key; {suggest(str(key), _KEYS)}")


def _standard_key(key: str, values: Sequence[Any], editor: Editor) -> str:
    """`problem.reward=series` and `reward=series` are one axis."""
    return (values and all(isinstance(value, str) for value in values) and editor.group_of(key)) or key


def _axes(sweep: Any, editor: Editor) -> dict[str, tuple[Any, ...]]:
    if not isinstance(sweep or {}, dict):
        raise InputError("sweep must map keys to values, such as {problem.n: '10,20'}")
    axes = {}
    for key, values in flattened(sweep or {}):
        if values is None:  # a study that extends another may drop an axis
            continue
        if isinstance(values, str):
            values = parse_override(f"{key}={values.strip()}").values
        values = tuple(values) if isinstance(values, list | tuple) else (values,)
        if not values:
            raise InputError(f"sweep: {key} has no values")
        axes[_standard_key(key, values, editor)] = values
    return axes


def _own_pins(own: Config, axes: dict[str, tuple[Any, ...]], plan: Config) -> Config:
    """What a file sets wins over the axes and cases that it inherits, just as on the command line."""
    own_axes, pins = dict(flattened(own.get("sweep") or {})), {}
    for key, value in flattened({key: own[key] for key in own if key in ("problem", "estimators")}):
        if key in own_axes or value is None:
            continue
        if key in axes:
            axes[key] = (value,)
        elif is_spec(value) or (plan["cases"] and "cases" not in own):
            pins[key] = value
    return pins


def _changes_results(
    key: str, override: Override, axes: dict[str, tuple[Any, ...]], config: Config, plan: Config
) -> bool:
    if key.partition(".")[0] in ("jobs", "backend"):
        return False
    varies = key in repr(plan["cases"]) or (plan["expand"] is not None and key.startswith("problem."))
    return varies or override.values != axes.get(key, (lookup(config, key, DELETE),))


def _apply(
    key: str, override: Override, editor: Editor, plan: Config, axes: dict[str, tuple[Any, ...]], pins: Config
) -> None:
    """Record one override as an axis, a pinned value, or a change to the config's shape."""
    values, head = override.values, key.partition(".")[0]
    if head == "sweep":
        raise InputError(f"{key}: set a swept key directly, as in {key.removeprefix('sweep.')}=1,2")
    if head in _PLAN_KEYS:
        if len(values) > 1:
            raise InputError(f"{key} takes one value, and cannot be swept")
        plan |= editor.edited(plan, {key: values[0] if values else None})
    elif not values:
        pins.pop(key, None)
        if axes.pop(key, None) is None:
            deleted = editor.edited(editor.config, {key: DELETE})
            editor.config = {name: None for name in editor.config if name in _KEYS} | deleted
    else:
        if override.adds and head in _KEYS and editor.group_of(key) is None:
            editor.config = editor.edited(editor.config, {key: values[0]}, adds=True)
        if len(values) > 1 or key in axes:
            pins.pop(key, None)
            axes[key] = values
        else:
            pins[key] = values[0]


def _report(composer: Composer, path: Path, parents: list[str]) -> Path | None:
    """The study's own figure code, or else that of the study it extends."""
    extended = [configs(folder)[name] for name in parents for folder in composer.folders if name in configs(folder)]
    candidates = (each.with_name(f"{each.stem}_report.py") for each in (path, *extended))
    return next((candidate for candidate in candidates if candidate.is_file()), None)
