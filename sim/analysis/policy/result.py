"""What `advise` returns, and how it is put in words."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from sim.analysis.display import Displayed, Record
from sim.analysis.policy.fitted import FittedPolicy
from sim.arrays import Array
from sim.errors import counted
from sim.files.text import json_ready, rounding
from sim.policy.learners.value import Value

THIN = 10  # support is thin with fewer rows of the chosen action than this near a target
_LEAST_SHOWN_SHARE = 0.005  # a smaller one would be printed as 0%
_MOST_SHOWN_COLUMNS = 12


@dataclass(frozen=True)
class Diagnostics(Record):
    """What became of the two tables' rows and columns."""

    log_rows: int  # that were used
    target_rows: int
    thin_share: float  # of the targets
    dropped_log_rows: int  # for missing values
    dropped_target_rows: int
    renamed: dict[str, str]  # the target's columns whose names the output needed
    remarks: list[str]  # on how the tables were read


@dataclass(frozen=True, repr=False)
class Advice(Displayed):
    """An action for each target, and how far to rely on it.

    Args:
        table: The target's rows, with `action`, `estimate`, `lower_bound`, `support` and `thin_support` added.
        policy: What was learned. For NW-LCB, `policy.constants` has the constants.
        value: The policy's mean reward beside the logger's, on the log's population.
        actions: Each action's logged rows, and its share of the log and of the targets.
        diagnostics: Counts of rows. They can also be looked up by name.
        log_contexts: The log's contexts as numbers, (rows, columns).
        target_contexts: The same for the targets.

    Example:
        >>> from sim.policy import advise
        >>> log = pd.DataFrame({"age": [30, 40, 50, 60] * 5, "offer": ["a", "b"] * 10, "profit": [0, 1] * 10})
        >>> advice = advise(log, log[["age"]], action="offer", reward="profit", context=["age"])
        >>> advice.diagnostics.log_rows, list(advice.to_dict())
        (20, ['constants', 'value', 'diagnostics', 'actions'])
    """

    table: pd.DataFrame
    policy: FittedPolicy
    value: Value
    actions: pd.DataFrame
    diagnostics: Diagnostics
    log_contexts: Array
    target_contexts: Array

    def to_dict(self) -> dict[str, Any]:
        """What `sim policy --json` prints."""
        parts = {
            "constants": dict(self.policy.constants or {}),
            "value": asdict(self.value),
            "diagnostics": dict(self.diagnostics),
            "actions": self.actions.to_dict("records"),
        }
        return dict(json_ready(parts))

    def display(self) -> pd.DataFrame:
        """How often each action is taken."""
        return self.actions

    def paragraphs(self) -> list[str]:
        """The value, the support, how the policy decides, and any changes to the tables."""
        facts = self.diagnostics
        support = (
            f"{facts.thin_share:.1%} of the {facts.target_rows:,} targets have thin support: fewer than {THIN} "
            "logged rows of the chosen action lie near them."
        )
        paragraphs = [self._value_in_words(), support, self._policy_in_words()]
        dropped = {"log": facts.dropped_log_rows, "target": facts.dropped_target_rows}
        if losses := [f"{counted(rows, 'row')} of the {name}" for name, rows in dropped.items() if rows]:
            paragraphs.append(f"Left out for missing values: {' and '.join(losses)}.")
        paragraphs += facts.remarks
        return paragraphs + [
            f"The target's own column {old!r} is kept as {new!r}." for old, new in facts.renamed.items()
        ]

    def _value_in_words(self) -> str:
        value, log_rows = self.value, self.diagnostics.log_rows
        if not value.rows:
            return "The log is too short to estimate the policy's value."
        rows = f"the log's {log_rows:,} rows"
        if value.rows < log_rows:
            rows = f"{value.rows:,} of {rows}"
        number = rounding(value.logger_se)
        words = (
            f"By cross-validation on {rows}, the policy's mean reward is {number(value.policy)} (standard "
            f"error {number(value.policy_se)}, doubly robust), beside the logger's {number(value.logger)} "
            f"({number(value.logger_se)}): a gain of {number(value.gain)} ({number(value.gain_se)})."
        )
        if value.untried > _LEAST_SHOWN_SHARE:
            words += (
                f" For {value.untried:.0%} of those rows the log never tried the policy's action nearby. Its worth "
                "there is unknown, and is counted as no gain."
            )
        return words

    def _policy_in_words(self) -> str:
        words, weights = self.policy.model.describe(), self.policy.weights
        if len(set(weights.values())) == 1:
            return words
        heaviest = sorted(weights, key=weights.__getitem__, reverse=True)
        shown = [f"{name} {weights[name]:.2g}" for name in heaviest[:_MOST_SHOWN_COLUMNS]]
        if len(shown) < len(weights):
            shown.append("…")
        return f"{words} In judging which rows are alike, the columns count as follows: {', '.join(shown)}."
