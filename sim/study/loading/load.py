"""From a study's name and overrides to a checked `Study`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sim.errors import InputError, suggest
from sim.study.cells import column_names
from sim.study.loading.catalog import EXPERIMENTS, configs, description, find_study
from sim.study.loading.checking import checked, made, read_settings, with_present_targets
from sim.study.loading.config import Composer, Config, StudyFile
from sim.study.loading.edits import Editor
from sim.study.loading.plan import PLAN_KEYS, STUDY_KEYS, Plan
from sim.study.loading.rate import checked_rate
from sim.study.loading.sweep import Sweep
from sim.study.model import Cell, Settings, Study
from sim.study.spec import is_spec
from sim.study.storage.digests import digest
from sim.study.storage.plugins import Plugins

_INTERPOLATED_KEY = re.compile(r"\$\{(?:[\w.]+:)?\.*(\w+)")


def load(study: str | Path, overrides: Sequence[str] = (), *, quick: bool = False) -> Study:
    """Read and check a study. Any mistake in it raises `InputError` here, before work starts."""
    if isinstance(overrides, str):
        raise InputError(f"overrides must be a list, such as [{overrides!r}]")
    path = find_study(str(study))
    composer = Composer(path)
    file = composer.study()
    _refuse_stray_keys(file.config, path)
    plan = _plan_of(file, composer)
    changes = _apply_overrides(plan, overrides, quick=quick)
    config = plan.first_point()

    settings = read_settings(Settings, config)
    report = _report_file(composer, file.parents)
    cells: tuple[Cell, ...] = ()
    plugins = Plugins([path.parent, Path.cwd(), EXPERIMENTS])
    with plugins.active():
        backend = checked(config["backend"], "backend")
        made(backend, "backend")
        if config["problem"] is not None or plan.cases:
            cells = Sweep(plan).cells()
            config["rate"] = checked_rate(config["rate"], cells)
        elif config["estimators"] or plan.axes or report is None:
            raise InputError(f"{path.name} has no problem, so there is nothing to simulate or sweep")
        else:
            _check_subjects(config)

    return Study(
        name=path.stem,
        run_name=_run_name(path.stem, changes),
        reference=str(study),
        overrides=tuple(overrides),
        quick=quick,
        has_quick_version=bool(plan.quick),
        path=path,
        description=description(path),
        report=report,
        config=with_present_targets(config | plan.as_config()),
        settings=settings,
        backend=backend,
        cells=cells,
        columns=column_names(cells),
        plugins=plugins,
    )


def _refuse_stray_keys(config: Config, path: Path) -> None:
    """A key of the user's own is a variable, so an interpolation must mention it.

    A study with nothing to simulate may instead hold subjects: configs for its report to build.
    """
    variables = set(_INTERPOLATED_KEY.findall(repr(config)))
    simulates = config["problem"] is not None or bool(config["estimators"])
    for key, value in config.items():
        is_subject = not simulates and is_spec(value)
        if not (key in STUDY_KEYS or key in variables or is_subject):
            raise InputError(f"{path.name}: {key}: no such key; {suggest(str(key), STUDY_KEYS)}")


def _check_subjects(config: Config) -> None:
    for key, value in config.items():
        if is_spec(value):
            made(checked(value, key), key)


def _plan_of(file: StudyFile, composer: Composer) -> Plan:
    """The plan as the file gives it."""
    editor = Editor(composer, {key: value for key, value in file.config.items() if key not in PLAN_KEYS})
    if isinstance(editor.config["backend"], str):  # `backend: dask` chooses from the group
        editor.config = editor.edited(editor.config, {"backend": editor.config["backend"]})
    plan = Plan(
        editor, cases=file.config.get("cases"), expand=file.config.get("expand"), quick=file.config.get("quick")
    )
    plan.add_axes(file.config.get("sweep"))
    if file.parents:
        plan.pin_over_inherited(file.written)
    return plan


def _apply_overrides(plan: Plan, overrides: Sequence[str], *, quick: bool) -> dict[str, tuple[Any, ...]]:
    """Apply the file's quick overrides, then the user's. Return those of the user's that change what is computed."""
    quick_overrides = plan.quick if quick and plan.quick else ()
    changes = {}
    for text in (*quick_overrides, *overrides):
        override = plan.read(str(text))
        if text in overrides and plan.is_changed_by(override):
            changes[override.key] = override.values
        plan.apply(override)
    for group in plan.replaced_groups():
        plan.axes.pop(group, None)
    return changes


def _run_name(name: str, changes: dict[str, tuple[Any, ...]]) -> str:
    if not changes:
        return name
    return f"{name}-{digest(sorted(changes.items(), key=str)).hex()[:8]}"


def _report_file(composer: Composer, parents: list[str]) -> Path | None:
    """The study's own figure code, or else that of the study it extends."""
    extended = [configs(folder)[name] for name in parents for folder in composer.folders if name in configs(folder)]
    for study in (composer.path, *extended):
        if (report := study.with_name(f"{study.stem}_report.py")).is_file():
            return report
    return None
