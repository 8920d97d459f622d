"""The facts behind an analysis's table. Each can be read as `diagnostics.bias` or as `diagnostics["bias"]`."""

from dataclasses import dataclass

from sim.analysis.display import Record
from sim.analysis.effect.scales import EstimandName
from sim.ate.recipe import RecipeName


@dataclass(frozen=True, kw_only=True)
class Diagnostics(Record):
    """What the base estimates alone can tell, and so all that `combine` gives."""

    recipe: RecipeName
    estimand: EstimandName  # for a ratio, the bias, its bounds and the base estimates are logarithms
    level: float
    max_bias: float | None
    overlap: bool  # False if the history is too unlike the experiment to borrow from
    bias: float  # tau_h − tau_e
    bias_se: float
    cautions: list[str]
    tipping_point: float  # the largest bound on the bias that excludes zero: infinite if all do, NaN if none does
    experiment_excludes_zero: bool


@dataclass(frozen=True, kw_only=True)
class DataDiagnostics(Diagnostics):
    """What `estimate` adds about the rows that it used."""

    experiment_rows: int
    treated_rows: int
    history_rows: int
    treated_history_rows: int  # left out, since the history must be untreated
    other_arm_rows: int  # of the experiment, left out since their arms are not compared
    dropped_experiment_rows: int  # for missing values
    dropped_history_rows: int
    remarks: list[str]  # on how the tables were read
    control: str  # the arms' labels
    treated: str


@dataclass(frozen=True, kw_only=True)
class SingleStageDiagnostics(DataDiagnostics):
    """What it adds about the history's covariates, unless the data are sequential."""

    effective_history_rows: float  # the number of equally weighted rows that the weighted history is worth
    covered: float  # the share of the experiment's population that the history reaches
    shared_slopes: bool  # whether an arm was too small, or had too few rows of a level, for slopes of its own
    learned_variance_ratio: float | None  # var_e with a model learned from the history, over var_e without it
    randomisations: int | None
    randomisation_p_value: float | None
