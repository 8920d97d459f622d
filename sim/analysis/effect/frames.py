"""From an analyst's two data frames to a checked batch of one."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sim.analysis.effect.arms import Arms
from sim.analysis.effect.calendar import Calendar
from sim.analysis.effect.checks.size import refuse_large_design
from sim.arrays import Array
from sim.ate.sequential.days import Days, fewest_days
from sim.ate.single import linear
from sim.ate.single.samples import Samples
from sim.errors import InputError, argument, counted, require
from sim.files.columns import Kind, Labels, Table, distinct_roles, find_column
from sim.files.design import Design, covariate_kinds
from sim.scaling import Scaling

_FEWEST_CLUSTERS = 4  # in an arm
_FEWEST_HISTORY_CLUSTERS = 2
_FEWEST_ROWS = 2  # in an arm, for a variance
_FEWEST_SPARE_ROWS = 2  # beyond the coefficients of a regression that both arms share
_EXACT = 1e-6  # the largest residual of a regression that gives the treatment back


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
        day_and_step = f"{argument('day')} and {argument('step')}"
        if (self.day is None) != (self.step is None):
            raise InputError(f"{day_and_step} go together: give both or neither")
        if self.day is not None and (self.cluster is not None or self.propensity is not None):
            raise InputError(
                f"with {day_and_step}, days are the clusters and the propensity is fitted: "
                f"leave out {argument('cluster')} and {argument('propensity')}"
            )
        if not isinstance(self.propensity, str | None):
            require(0 < self.propensity < 1, "propensity", self.propensity, "between 0 and 1")

    @property
    def in_history(self) -> dict[str, Kind]:
        """The columns to read from the history, and what each must hold."""
        labels = [name for name in (self.cluster, self.day, self.step) if name is not None]
        return {self.outcome: "number", **covariate_kinds(self.covariates, self.categorical, labels)}

    @property
    def in_experiment(self) -> dict[str, Kind]:
        """The same for the experiment."""
        known: dict[str, Kind] = {self.propensity: "number"} if isinstance(self.propensity, str) else {}
        return {**self.in_history, self.treatment: "label", **known}


class _Group(NamedTuple):
    """An arm of the experiment, or the history."""

    name: str
    table: Table
    rows: Array | slice


def _has_column(frame: pd.DataFrame, name: str, role: str) -> bool:
    return find_column(frame, name, frame.attrs.get("source", role)) is not None


def _without(
    unwanted: Array, labelled: Table, frame: pd.DataFrame, role: str, kinds: dict[str, Kind], reading: dict[str, Any]
) -> Table:
    """Read a frame but for the `unwanted` among its `labelled` rows, whose other columns then need not be in order."""
    wanted = labelled.kept.copy()
    wanted[labelled.kept] = ~unwanted
    table = Table(frame if wanted.all() else frame[wanted], role, kinds, **reading)
    table.dropped += labelled.dropped
    table.remarks = list(dict.fromkeys(labelled.remarks + table.remarks))
    return table


class Pair:
    """The experiment, and the history's controls, with covariates standardised over both.

    Covariates have the shape (columns, rows). Outcomes are counted from `origin`, the experiment's mean, which
    keeps rounding error small; the arms' means get it back.
    """

    def __init__(
        self,
        experiment: pd.DataFrame,
        history: pd.DataFrame,
        roles: Roles,
        control: Any,
        treated: Any = None,
        **reading: Any,
    ) -> None:
        self.roles = roles
        self.experiment, self.arms, self.in_other_arms = self._read_arms(experiment, control, treated, reading)
        self.treated = self.arms.treated_rows(self.experiment)
        self.history, self.treated_in_history = self._read_controls(history, reading)

        self.design = Design.of([self.experiment, self.history], roles.covariates)
        refuse_large_design(self.design, len(self.experiment) + len(self.history))
        self.covariates = self.design.matrix(self.experiment)
        self.history_covariates = self.design.matrix(self.history)
        scaling = Scaling.standardising(self.covariates.T, self.history_covariates.T)
        scaling(self.covariates.T, in_place=True)
        scaling(self.history_covariates.T, in_place=True)

        outcome = self.experiment.numbers(roles.outcome)
        if not np.ptp(outcome):
            raise InputError(f"{self.experiment.source}: column {roles.outcome!r} is {outcome[0]:g} in every row")
        self.origin = float(outcome.mean())
        self.outcome = outcome - self.origin
        self.history_outcome = self.history.numbers(roles.outcome) - self.origin

    def _read_arms(
        self, experiment: pd.DataFrame, control: Any, treated: Any, reading: dict[str, Any]
    ) -> tuple[Table, Arms, int]:
        """The rows of the two arms that are compared, those arms, and the number of rows in others."""
        require(isinstance(experiment, pd.DataFrame), "experiment", type(experiment).__name__, "a pandas DataFrame")
        kinds = self.roles.in_experiment
        if self.roles.cluster and not _has_column(experiment, self.roles.cluster, "experiment"):
            del kinds[self.roles.cluster]  # it groups the history alone
        if treated is None:
            table = Table(experiment, "experiment", kinds, **reading)
            return table, Arms.of(table, self.roles.treatment, control), 0
        labelled = Table(experiment, "experiment", {self.roles.treatment: "label"}, **reading)
        arms = Arms.of(labelled, self.roles.treatment, control, treated)
        in_others = arms.other_rows(labelled)
        table = _without(in_others, labelled, experiment, "experiment", kinds, reading)
        return table, arms, int(in_others.sum())

    def _read_controls(self, history: pd.DataFrame, reading: dict[str, Any]) -> tuple[Table, int]:
        """The history's control rows, and the number of its treated rows. Without labels, all are controls."""
        require(isinstance(history, pd.DataFrame), "history", type(history).__name__, "a pandas DataFrame")
        place = find_column(history, self.roles.treatment, history.attrs.get("source", "history"))
        if place is None or not Labels.of(history.iloc[:, place]).levels:
            return Table(history, "history", self.roles.in_history, **reading), 0
        labelled = Table(history, "history", {self.roles.treatment: "label"}, **reading)
        treated = self.arms.treated_rows(labelled)
        if treated.all():
            raise InputError(f"{labelled.source} has no control rows")
        return _without(treated, labelled, history, "history", self.roles.in_history, reading), int(treated.sum())

    def _groups(self) -> list[_Group]:
        source = self.experiment.source
        return [
            _Group(f"the treated arm of {source}", self.experiment, rows=self.treated),
            _Group(f"the control arm of {source}", self.experiment, rows=~self.treated),
            _Group(self.history.source, self.history, rows=slice(None)),
        ]

    def samples(self, *, may_share_slopes: bool = True) -> Samples:
        """The pair as single-stage data. Unless the arms may share slopes, each needs rows for all of its own."""
        _, factors = self._regress(self.outcome)
        rank = int(np.count_nonzero(factors[0].diagonal()))
        self._require_rows(rank, may_share_slopes=may_share_slopes)
        self._refuse_copy_of_treatment()
        propensity = self._propensity()
        clusters, history_clusters = self._clusters()
        return Samples(
            covariates=self.covariates[None],
            treated=self.treated[None],
            outcome=self.outcome[None],
            history_covariates=self.history_covariates[None],
            history_outcome=self.history_outcome[None],
            propensity=propensity,
            clusters=clusters,
            history_clusters=history_clusters,
            rank=rank,
            origin=self.origin,
        )

    def _require_rows(self, rank: int, *, may_share_slopes: bool) -> None:
        *arms, history = self._groups()
        whole = _Group(self.experiment.source, self.experiment, rows=slice(None))
        needs = [(arm, rank + 1) for arm in arms]
        if may_share_slopes:
            needs = [*((arm, _FEWEST_ROWS) for arm in arms), (whole, rank + 1 + _FEWEST_SPARE_ROWS)]
        for group, needed in [*needs, (history, rank + 1)]:
            count = len(group.table.index[group.rows])
            if count < _FEWEST_ROWS:
                raise InputError(f"{group.name} has {counted(count, 'row')}; a variance needs {_FEWEST_ROWS}")
            if count < needed:
                raise InputError(
                    f"{group.name} has {counted(count, 'row')}, too few for {rank} coefficients; use fewer covariates"
                )

    def _regress(self, response: Array) -> tuple[Array, Array]:
        """`linear.solve` for a regression on the covariates, over the whole experiment."""
        everyone = np.ones((1, len(response)), bool)
        return linear.solve(linear.normal_equations(self.covariates[None], response[None], everyone))

    def _refuse_copy_of_treatment(self) -> None:
        treated = self.treated.astype(float)
        coefficients, _ = self._regress(treated)
        if abs(linear.predict(self.covariates[None], coefficients) - treated).max() < _EXACT:
            slopes = coefficients[0, 1:]
            name = self.design.names[int(abs(slopes).argmax())]
            raise InputError(
                f"{self.experiment.source}: {name!r} determines the treatment; leave it out of the covariates"
            )

    def _propensity(self) -> Array | float | None:
        given = self.roles.propensity
        return self.experiment.chances(given)[None] if isinstance(given, str) else given

    def _clusters(self) -> tuple[Array | None, Array | None]:
        """Each sample's cluster codes. A label that both samples use gets one code."""
        column = self.roles.cluster
        if column is None:
            return None, None
        *arms, whole_history = self._groups()
        needs = [*((arm, _FEWEST_CLUSTERS) for arm in arms), (whole_history, _FEWEST_HISTORY_CLUSTERS)]
        for group, needed in needs:
            if column not in group.table.columns:
                continue
            count = len(np.unique(group.table.labels(column).codes[group.rows]))
            if count < needed:
                fault = f"{group.name} has {counted(count, 'cluster')} in {column!r}; at least {needed} are needed"
                if group is not whole_history:
                    fault += ". If the column should group only the history, remove it from the experiment"
                raise InputError(fault)
        history = self.history.labels(column)
        if column not in self.experiment.columns:  # each of its rows is a cluster of its own
            codes, _ = pd.factorize(np.array(history.keys, object))
            return np.arange(len(self.experiment)), len(self.experiment) + codes[history.codes]
        experiment = self.experiment.labels(column)
        codes, _ = pd.factorize(np.array(experiment.keys + history.keys, object))
        return codes[experiment.codes], codes[len(experiment.keys) + history.codes]

    def days(self, *, pooled: bool, allow_gaps: bool = False) -> Days:
        """The pair as sequential data."""
        assert self.roles.day is not None and self.roles.step is not None
        experiment = Calendar.of(self.experiment, self.roles.day, self.roles.step)
        history = Calendar.of(self.history, self.roles.day, self.roles.step)
        self._require_steps(self.history, history, experiment.steps)
        self._require_steps(self.experiment, experiment, history.steps)
        if not allow_gaps:
            experiment.refuse_gaps(self.experiment.source, self.roles.step)
        self._refuse_copy_of_treatment()
        self._require_days(experiment, history, pooled=pooled)
        return Days(
            states=self.covariates.T[experiment.rows][None],
            treated=self.treated[experiment.rows][None],
            rewards=self.outcome[experiment.rows][None],
            history_states=self.history_covariates.T[history.rows][None],
            history_rewards=self.history_outcome[history.rows][None],
            origin=self.origin,
        )

    @staticmethod
    def _require_steps(table: Table, calendar: Calendar, steps: list[str]) -> None:
        for step in steps:
            if step not in calendar.steps:
                raise InputError(
                    f"{table.source}: step {step} is missing from every day; both files need the same steps"
                )

    def _require_days(self, experiment: Calendar, history: Calendar, *, pooled: bool) -> None:
        """Each arm, and the history, must have enough days at every step."""
        treated_days = self.treated[experiment.rows].sum(axis=0)
        in_rarer_arm = np.minimum(treated_days, len(experiment.days) - treated_days)
        fewest = in_rarer_arm.min()
        step = experiment.steps[in_rarer_arm.argmin()]
        source = self.experiment.source
        if not fewest:
            raise InputError(
                f"{source}: step {step} has the same arm on every day, so the effect cannot be told from the "
                "time of day; vary the schedule between days, as by starting alternate days with the other arm"
            )
        needed = fewest_days(len(self.covariates), pooled=pooled)
        remedy = "add days"
        if not pooled:
            remedy += f", use fewer states, or share slopes across steps with {argument('pooled', True)}"
        if fewest < needed:
            raise InputError(
                f"{source}: at step {step} one arm has {fewest} days, and the model needs {needed}; {remedy}"
            )
        if len(history.days) < needed:
            raise InputError(
                f"{self.history.source} has {len(history.days)} days, and the model needs {needed}; {remedy}"
            )
