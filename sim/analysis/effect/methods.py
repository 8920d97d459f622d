"""The packaged ways to combine an experiment with its history. Tables, pages and reports all read this list.

To add a weight rule, write its function and give it a row here.
"""

from dataclasses import dataclass
from typing import Literal

from sim.ate.combining.optimal import Capped, Minimax
from sim.ate.combining.rules import Fixed, Lasso, NonPessimistic, Pessimistic, Rule

# When an interval holds: whatever the bias; the same once the robust recipe has calibrated it; only without
# bias; or only within a stated bound.
Holds = Literal["always", "calibrated", "unbiased", "bounded"]


@dataclass(frozen=True)
class Method:
    """One row of an analysis. `rule` is None for an estimator that is more than a weight on the base estimates."""

    name: str
    label: str
    rule: Rule | None
    holds: Holds


EDO = Method("edo", label="EDO", rule=Fixed(1), holds="always")
SPE = Method("spe", label="SPE", rule=None, holds="unbiased")
HEADLINE = Method("pessi", label="Pessi", rule=Pessimistic(), holds="calibrated")
BOUNDED = Method("bounded", label="Bounded bias", rule=None, holds="bounded")

METHODS = {
    method.name: method
    for method in (
        EDO,
        Method("history", label="History", rule=Fixed(0), holds="unbiased"),
        SPE,
        Method("lasso", label="Lasso", rule=Lasso(), holds="calibrated"),
        Method("nonpessi", label="NonPessi", rule=NonPessimistic(), holds="calibrated"),
        HEADLINE,
        Method("capped", label="Capped", rule=Capped(), holds="calibrated"),
        Method("minimax", label="Minimax", rule=Minimax(), holds="calibrated"),
        BOUNDED,
    )
}


def holds(name: str) -> Holds:
    """When a row's interval holds. A user's own rule is calibrated like the packaged ones."""
    return METHODS[name].holds if name in METHODS else "calibrated"


def names_that_hold(when: Holds) -> list[str]:
    """The packaged methods whose intervals hold on this condition."""
    return [name for name, method in METHODS.items() if method.holds == when]
