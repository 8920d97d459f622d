"""What `advise` returns, and how it is put in words."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from sim.analysis.display import Displayed, Record
from sim.analysis.policy.fitted import FittedPolicy
from sim.analysis.policy.words import drivers_in_words, personalising_in_words, shift_in_words, value_in_words
from sim.arrays import Array
from sim.errors import counted
from sim.files.text import json_ready
from sim.policy.evaluation.appraisal import THIN
from sim.policy.evaluation.shift import Shift
from sim.policy.evaluation.value import Value

_MANY_OUTSIDE = 0.1  # the share of targets unlike any logged row, beyond which that is the first thing to say


@dataclass(frozen=True)
class Diagnostics(Record):
    """What became of the two tables' rows and columns, and which of them count. Fields can be looked up by name.

    Attributes:
        log_rows, target_rows: The numbers of rows that were used.
        thin_share: The share of the targets whose action has few logged rows nearby.
        outside_share: The share of the targets that are unlike any logged row.
        drivers: For each column, the share of the decisions that change when it is shuffled.
        dropped_log_rows, dropped_target_rows: The numbers of rows that were left out for missing values.
        renamed: The new names of the target's columns whose own names the output needed.
        remarks: Notes on how the tables were read.
    """

    log_rows: int
    target_rows: int
    thin_share: float
    outside_share: float
    drivers: dict[str, float]
    dropped_log_rows: int
    dropped_target_rows: int
    renamed: dict[str, str]
    remarks: list[str]


@dataclass(frozen=True, repr=False)
class Advice(Displayed):
    """An action for each target, and how far to rely on it.

    Attributes:
        table: The target's rows, with `action`, `estimate`, `lower_bound`, `support` and `thin_support` added.
        policy: What was learned. `policy.constants` has NW-LCB's constants, also where it is part of the blend.
        value: The policy's mean reward on the log's population, beside the logger's and the best single action's.
        target_value: The same on the targets.
        shift: How hard the shift from the log to the targets is. A very short log has none.
        actions: Each action's logged rows, and its share of the log and of the targets.
        diagnostics: Counts of rows, and how much each column matters.
        log_contexts: The log's contexts as numbers, (rows, columns).
        target_contexts: The same for the targets.

    Example:
        >>> from sim.policy import advise
        >>> log = pd.DataFrame({"age": [30, 40, 50, 60] * 5, "offer": ["a", "b"] * 10, "profit": [0, 1] * 10})
        >>> advice = advise(log, log[["age"]], action="offer", reward="profit", context=["age"])
        >>> advice.diagnostics.log_rows, list(advice.to_dict())
        (20, ['constants', 'value', 'target_value', 'shift', 'diagnostics', 'actions'])
    """

    table: pd.DataFrame
    policy: FittedPolicy
    value: Value
    target_value: Value
    shift: Shift | None
    actions: pd.DataFrame
    diagnostics: Diagnostics
    log_contexts: Array
    target_contexts: Array

    def to_dict(self) -> dict[str, Any]:
        """What `sim policy --json` prints."""
        parts = {
            "constants": dict(self.policy.constants or {}),
            "value": asdict(self.value),
            "target_value": asdict(self.target_value),
            "shift": asdict(self.shift) if self.shift else None,
            "diagnostics": dict(self.diagnostics),
            "actions": self.actions.to_dict("records"),
        }
        return dict(json_ready(parts))

    def display(self) -> pd.DataFrame:
        """How often each action is taken."""
        return self.actions

    def paragraphs(self) -> list[str]:
        """The value, how the policy decides, how well the log covers the targets, and any changes to the tables."""
        facts = self.diagnostics
        paragraphs = self._findings()
        dropped = {"log": facts.dropped_log_rows, "target": facts.dropped_target_rows}
        if losses := [f"{counted(rows, 'row')} of the {name}" for name, rows in dropped.items() if rows]:
            paragraphs.append(f"Left out for missing values: {' and '.join(losses)}.")
        paragraphs += facts.remarks
        return paragraphs + [
            f"The target's own column {old!r} is kept as {new!r}." for old, new in facts.renamed.items()
        ]

    def _findings(self) -> list[str]:
        facts = self.diagnostics
        decisions = [drivers_in_words(facts.drivers)] if facts.drivers else []
        decisions.append(self.policy.model.describe())
        support = f"Every target has at least {THIN} logged rows of its action nearby."
        if thin := round(facts.thin_share * facts.target_rows):
            support = (
                f"Support is thin for {thin:,} of the {counted(facts.target_rows, 'target')}: fewer than {THIN} "
                "logged rows of the chosen action lie nearby."
            )
        if self.shift is None:
            return ["The log is too short to estimate the policy's value.", " ".join(decisions), support]

        taken = self.actions["action"][self.actions["share of targets"] > 0]
        only_action = str(taken.iloc[0]) if len(taken) == 1 and not facts.drivers else None
        findings = [
            value_in_words(self.target_value, self.value, facts.log_rows, net="cost" in self.actions),
            personalising_in_words(self.target_value, only_action),
            " ".join(decisions),
        ]
        coverage = f"{shift_in_words(self.shift, facts.log_rows, facts.outside_share)} {support}"
        return [coverage, *findings] if facts.outside_share > _MANY_OUTSIDE else [*findings, coverage]
