"""The facts behind an analysis's table. Each can be read as `diagnostics.bias` or as `diagnostics["bias"]`."""

from dataclasses import dataclass

from sim.analysis.display import Record
from sim.analysis.effect.scales import EstimandName
from sim.ate.recipe import RecipeName


@dataclass(frozen=True, kw_only=True)
class Diagnostics(Record):
    """The facts behind a `Result` that the two base estimates alone can tell. Fields can be looked up by name.

    Attributes:
        recipe, estimand, level, max_bias: As they were given.
        overlap: False if the history is too unlike the experiment to borrow from.
        bias, bias_se: The estimated bias, tau_h − tau_e, and its standard error. For a ratio, both are on the log
            scale, as are the bounds on the bias and the base estimates.
        cautions: The warnings that the printed result gives.
        tipping_point: The largest bound on the bias at which the interval excludes no effect. It is infinite if
            every bound does, and NaN if none does.
        experiment_excludes_zero: Whether the experiment's own interval excludes no effect.
    """

    recipe: RecipeName
    estimand: EstimandName
    level: float
    max_bias: float | None
    overlap: bool
    bias: float
    bias_se: float
    cautions: list[str]
    tipping_point: float
    experiment_excludes_zero: bool


@dataclass(frozen=True, kw_only=True)
class DataDiagnostics(Diagnostics):
    """What `sim.ate.estimate` adds to those facts, about the rows that it used.

    Attributes:
        experiment_rows, treated_rows, history_rows: The numbers of rows that were used.
        treated_history_rows: Rows that were left out, since the history must be untreated.
        other_arm_rows: Rows of the experiment that were left out, since their arms are not compared.
        dropped_experiment_rows, dropped_history_rows: Rows that were left out for missing values.
        remarks: Notes on how the tables were read.
        control, treated: The arms' labels.
    """

    experiment_rows: int
    treated_rows: int
    history_rows: int
    treated_history_rows: int
    other_arm_rows: int
    dropped_experiment_rows: int
    dropped_history_rows: int
    remarks: list[str]
    control: str
    treated: str


@dataclass(frozen=True, kw_only=True)
class SingleStageDiagnostics(DataDiagnostics):
    """What `sim.ate.estimate` also adds, unless the data are sequential.

    Attributes:
        effective_history_rows: The number of equally weighted rows that the weighted history is worth.
        covered: The share of the experiment's population that the history reaches.
        shared_slopes: Whether an arm was too small, or had too few rows of a level, for slopes of its own.
        learned_variance_ratio: The experiment's variance with a model learned from the history, over that without.
        randomisations, randomisation_p_value: The exact test's number of new assignments, and its p-value.
    """

    effective_history_rows: float
    covered: float
    shared_slopes: bool
    learned_variance_ratio: float | None
    randomisations: int | None
    randomisation_p_value: float | None
