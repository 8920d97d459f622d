"""From an analyst's two data frames to a checked batch of one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sim.analysis.effect.arms import Arms
from sim.analysis.effect.calendar import Calendar
from sim.arrays import Array
from sim.ate.sequential.days import Days, fewest_days
from sim.ate.single import linear
from sim.ate.single.samples import Samples
from sim.errors import InputError, counted, require
from sim.files.columns import Kind, Labels, Table, distinct_roles, find_column
from sim.files.design import Design, covariate_kinds

_FEWEST_CLUSTERS = 4  # in an arm, and in the history


@dataclass(frozen=True)
class Roles:
    """What each column is for."""

    outcome: str
    treatment: str
    covariates: list[str]
    categorical: list[str]
    propensity: float | str | None
    cluster: str | None
    day: str | None
    step: str | None

    def __post_init__(self) -> None:
        distinct_roles(**{role: names for role, names in vars(self).items() if role != "categorical"})
        if (self.day is None) != (self.step is None):
            raise InputError("day and step go together: give both or neither")
        if self.day is not None and (self.cluster is not None or self.propensity is not None):
            raise InputError("with day and step, days are the clusters and the propensity is fitted: give neither")
        if not isinstance(self.propensity, str | None):
            require(0 < self.propensity < 1, "propensity", self.propensity, "between 0 and 1")

    @property
    def in_history(self) -> dict[str, Kind]:
        labels: dict[str, Kind] = {name: "label" for name in (self.cluster, self.day, self.step) if name is not None}
        return {self.outcome: "number", **covariate_kinds(self.covariates, self.categorical), **labels}

    @property
    def in_experiment(self) -> dict[str, Kind]:
        known: dict[str, Kind] = {self.propensity: "number"} if isinstance(self.propensity, str) else {}
        return {**self.in_history, self.treatment: "label", **known}


class Pair:
    """The experiment, and the history's controls, with covariates standardised over both."""

    def __init__(
        self, experiment: pd.DataFrame, history: pd.DataFrame, roles: Roles, control: Any, **reading: Any
    ) -> None:
        self.roles = roles
        self.experiment = Table(experiment, "experiment", roles.in_experiment, **reading)
        self.arms = Arms.of(self.experiment, roles.treatment, control)
        self.treated = self.arms.treated_rows(self.experiment)
        self.treated_in_history = unlabelled = 0
        require(isinstance(history, pd.DataFrame), "history", type(history).__name__, "a pandas DataFrame")
        place = find_column(history, roles.treatment, history.attrs.get("source", "history"))
        if place is not None and Labels.of(history.iloc[:, place]).levels:
            history, unlabelled = self._controls(history, reading)
        self.history = Table(history, "history", roles.in_history, **reading)
        self.history.dropped += unlabelled
        self.design = Design.of([self.experiment, self.history], roles.covariates)
        self.covariates, self.history_covariates = _standardised(
            *map(self.design.matrix, (self.experiment, self.history))
        )
        outcome = self.experiment.numbers(roles.outcome)
        if not np.ptp(outcome):
            raise InputError(f"{self.experiment.source}: column {roles.outcome!r} is {outcome[0]:g} in every row")
        # The effect does not depend on the outcome's origin, and rounding error does.
        self.outcome, self.history_outcome = (
            outcome - outcome.mean(),
            self.history.numbers(roles.outcome) - outcome.mean(),
        )

    def _controls(self, history: pd.DataFrame, reading: dict[str, Any]) -> tuple[pd.DataFrame, int]:
        """The history's control rows, and how many were dropped for lack of a label."""
        table = Table(history, "history", {self.roles.treatment: "label"}, **reading)
        treated, controls = self.arms.treated_rows(table), table.kept.copy()
        controls[table.kept] = ~treated
        self.treated_in_history = int(treated.sum())
        if treated.all():
            raise InputError(f"{table.source} has no control rows")
        return history if controls.all() else history[controls], table.dropped

    def _groups(self) -> dict[str, tuple[Table, Array | slice]]:
        own, source = self.experiment, self.experiment.source
        arms = {
            f"the treated arm of {source}": (own, self.treated),
            f"the control arm of {source}": (own, ~self.treated),
        }
        return {**arms, self.history.source: (self.history, slice(None))}

    def samples(self) -> Samples:
        covariates, history = self.covariates[None], self.history_covariates[None]
        everyone = np.ones((1, len(self.outcome)), bool)
        _, factors = linear.solve(linear.normal_equations(covariates, self.outcome[None], everyone))
        coefficients = np.count_nonzero(factors[0].diagonal())
        for name, (table, rows) in self._groups().items():
            if (count := len(table.index[rows])) <= coefficients:
                raise InputError(
                    f"{name} has {counted(count, 'row')}, too few for {coefficients} coefficients; use fewer covariates"
                )
        self._refuse_copy_of_treatment()
        return Samples(
            covariates, self.treated[None], self.outcome[None], history, self.history_outcome[None],
            self._propensity(), *self._clusters(), rank=int(coefficients),
        )  # fmt: skip

    def _refuse_copy_of_treatment(self) -> None:
        covariates, treated = self.covariates[None], self.treated[None].astype(float)
        coefficients, _ = linear.solve(linear.normal_equations(covariates, treated, treated >= 0))
        if abs(linear.predict(covariates, coefficients) - treated).max() < 1e-6:
            name = self.design.names[int(abs(coefficients[0, 1:]).argmax())]
            raise InputError(
                f"{self.experiment.source}: {name!r} determines the treatment; leave it out of the covariates"
            )

    def _propensity(self) -> Array | float | None:
        given = self.roles.propensity
        return self.experiment.chances(given)[None] if isinstance(given, str) else given

    def _clusters(self) -> tuple[Array | None, Array | None]:
        if (name := self.roles.cluster) is None:
            return None, None
        for group, (table, rows) in self._groups().items():
            if (count := len(np.unique(table.labels(name).codes[rows]))) < _FEWEST_CLUSTERS:
                raise InputError(f"{group} has {count} clusters in {name!r}; at least {_FEWEST_CLUSTERS} are needed")
        own, history = self.experiment.labels(name), self.history.labels(name)
        codes = pd.factorize(np.array(own.keys + history.keys, object))[0]
        return codes[own.codes], codes[len(own.keys) + history.codes]

    def days(self, *, pooled: bool) -> Days:
        assert self.roles.day is not None and self.roles.step is not None
        own, history = (
            Calendar.of(table, self.roles.day, self.roles.step) for table in (self.experiment, self.history)
        )
        if stray := [step for step in (*own.steps, *history.steps) if (step in own.steps) != (step in history.steps)]:
            lacking = self.history if stray[0] in own.steps else self.experiment
            raise InputError(
                f"{lacking.source}: step {stray[0]} is missing from every day; both files need the same steps"
            )
        self._refuse_copy_of_treatment()
        treated, states = self.treated[own.rows], len(self.covariates)
        needed, counts = fewest_days(states, pooled=pooled), treated.sum(axis=0)
        rarer = np.minimum(counts, len(treated) - counts)
        step, source = own.steps[rarer.argmin()], self.experiment.source
        if not rarer.min():
            raise InputError(
                f"{source}: step {step} has the same arm on every day, so the effect cannot be told from the "
                "time of day; vary the schedule between days, as by starting alternate days with the other arm"
            )
        remedy = "add days" + ("" if pooled else ", use fewer states, or share slopes across steps with --pooled")
        if rarer.min() < needed:
            raise InputError(
                f"{source}: at step {step} one arm has {rarer.min()} days, and the model needs {needed}; {remedy}"
            )
        if len(history.days) < needed:
            raise InputError(
                f"{self.history.source} has {len(history.days)} days, and the model needs {needed}; {remedy}"
            )
        return Days(
            self.covariates.T[own.rows][None], treated[None], self.outcome[own.rows][None],
            self.history_covariates.T[history.rows][None], self.history_outcome[history.rows][None],
        )  # fmt: skip


def _standardised(experiment: Array, history: Array) -> tuple[Array, Array]:
    """In place. A constant column ends as 0."""
    rows = experiment.shape[1] + history.shape[1]
    for own, other in zip(experiment, history, strict=True):
        for centre in (own[0], None):  # the first pass makes a constant column exactly 0
            centre = (own.sum() + other.sum()) / rows if centre is None else centre
            own -= centre
            other -= centre
        if scale := np.sqrt((own @ own + other @ other) / rows):
            own /= scale
            other /= scale
    return experiment, history
