"""From a log and a table of targets to an action for each target, and how far to rely on it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from sim.analysis.policy.learner import NWLCB
from sim.arrays import Array
from sim.errors import InputError, counted
from sim.files.columns import Kind, Table, distinct_roles, folded
from sim.files.design import covariate_kinds, listed
from sim.files.text import json_ready, rounding
from sim.policy.learners.metric import spaced
from sim.policy.learners.value import Value, held_out_value, nearby_rows

ADDED = ("action", "estimate", "lower_bound", "support", "thin_support")
THIN = 10  # rows of the chosen action within reach of a target
_PROBES = 2000


@dataclass(frozen=True, repr=False)
class Advice:
    table: pd.DataFrame  # the targets' own columns, then ADDED
    learner: NWLCB
    value: Value
    actions: pd.DataFrame  # each action's logged rows, and its share of the log and of the targets
    diagnostics: dict[str, Any]
    contexts: tuple[Array, Array]  # the log's and the targets', as numbers

    def to_dict(self) -> dict[str, Any]:
        parts = {"constants": self.learner.constants_, "value": asdict(self.value), "diagnostics": self.diagnostics}
        return dict(json_ready(parts | {"actions": self.actions.to_dict("records")}))

    def paragraphs(self) -> list[str]:
        facts, value, constants = self.diagnostics, self.value, self.learner.constants_
        number = rounding(value.logger_se)
        worth = (
            f"On {value.rows:,} held-out rows of the log, the policy's mean reward is {number(value.policy)} (standard "
            f"error {number(value.policy_se)}, doubly robust), beside the logger's {number(value.logger)} "
            f"({number(value.logger_se)}): a gain of {number(value.gain)} ({number(value.gain_se)})."
        )
        if value.untried > 0.005:
            worth += (
                f" For {value.untried:.0%} of those rows the log never tried the policy's action nearby. Its worth "
                "there is unknown, and is counted as no gain."
            )
        thin = (
            f"{facts['thin_share']:.1%} of the {facts['target_rows']:,} targets have thin support: fewer than {THIN} "
            "logged rows of the chosen action lie near them."
        )
        shown = [f"{name} {constants[name]:.3g}" for name in ("beta", "lipschitz", "noise", "pessimism", "trust")]
        weights = sorted(constants["weights"].items(), key=lambda item: -item[1])
        columns = ", ".join(f"{name} {weight:.2g}" for name, weight in weights[:12]) + ", …" * (len(weights) > 12)
        left = [
            f"{counted(facts[key], 'row')} of the {name}"
            for name in ("log", "target")
            if facts[key := f"dropped_{name}_rows"]
        ]
        return [
            worth if value.rows else "The log is too short to estimate the policy's value.",
            thin,
            f"Constants: {', '.join(shown)}. Weights of the columns: {columns}.",
            *([f"Left out for missing values: {' and '.join(left)}."] if left else []),
            *(f"The target's own column {old!r} is kept as {new!r}." for old, new in facts["renamed"].items()),
        ]

    def __repr__(self) -> str:
        return "\n\n".join([*self.paragraphs(), self.actions.to_string(index=False)])

    def _repr_html_(self) -> str:
        return "".join(f"<p>{escape(text)}</p>" for text in self.paragraphs()) + str(self.actions.to_html(index=False))


def advise(
    log: pd.DataFrame,
    target: pd.DataFrame,
    *,
    action: str,
    reward: str,
    context: Sequence[str],
    propensity: str | None = None,
    drop_missing: bool = False,
    decimal: str | None = None,
    **settings: Any,
) -> Advice:
    """Learn a policy from the log and apply it to the target's rows.

    `propensity` is a column with the chance of the logged action. Other keywords go to `NWLCB`.
    """
    names, learner = listed(context), NWLCB(**settings)
    distinct_roles(action=action, reward=reward, context=names, propensity=propensity)
    kinds: dict[str, Kind] = {action: "label", reward: "number", **covariate_kinds(names, listed(learner.categorical))}
    kinds |= {propensity: "number"} if propensity else {}
    logged = Table(log, "log", kinds, drop_missing=drop_missing, decimal=decimal)
    labels, rewards = logged.labels(action), logged.numbers(reward)
    if len(labels.levels) < 2:
        raise InputError(f"{logged.source}: column {action!r} has one action only, {labels.levels[0]!r}")
    if (twins := pd.Index(labels.keys).duplicated(keep=False)).any():
        alike = " and ".join(map(repr, np.array(labels.levels, object)[twins][:4]))
        raise InputError(f"{logged.source}: column {action!r} has the actions {alike}; spell each one way, or apart")
    if len(labels.levels) > max(len(logged) / 2, 10):
        raise InputError(
            f"{logged.source}: column {action!r} has {len(labels.levels):,} values in {len(logged):,} rows, like an ID"
        )
    chances = logged.chances(propensity, certain=True) if propensity else None
    learner.fit_table(logged, names, labels, rewards)
    wanted = Table(target, "target", learner.kinds, drop_missing=drop_missing, decimal=decimal)
    contexts, targets = learner.design_.rows(logged), learner.design_.rows(wanted)
    chosen, fit = learner.decide(targets)
    support = _support(learner, contexts, targets, chosen)
    numbers = pd.Index(learner.actions_).get_indexer(labels.levels)[labels.codes]
    renamed = {name: f"{name}_given" for name in map(str, target.columns) if folded(name) in map(folded, ADDED)}
    estimate = np.where(fit.count, fit.estimate.clip(rewards.min(), rewards.max()), fit.estimate)
    added = learner.actions_[chosen], estimate, np.minimum(fit.estimate - fit.width, estimate), support, support < THIN
    rows = np.bincount(numbers)
    shares = {
        "share of log": rows / len(logged),
        "share of targets": np.bincount(chosen, minlength=len(rows)) / len(chosen),
    }
    facts = {"log_rows": len(logged), "target_rows": len(wanted), "thin_share": float(np.mean(support < THIN))}
    return Advice(
        target[wanted.kept].rename(columns=renamed).assign(**dict(zip(ADDED, added, strict=True))),
        learner,
        held_out_value(learner, contexts, numbers, rewards, chances),
        pd.DataFrame({"action": learner.actions_, "logged rows": rows, **shares}),
        facts | {"dropped_log_rows": logged.dropped, "dropped_target_rows": wanted.dropped, "renamed": renamed},
        (contexts, targets),
    )


def _support(learner: NWLCB, contexts: Array, targets: Array, chosen: Array) -> Array:
    """The chosen action's logged rows near each target.

    The count in a target's own ball will not do, since a ball grows until it holds enough rows, however far
    they are. Near is within the distance that holds `nearby_rows` at nine in ten of the log's own contexts.
    """
    model, probes = learner.model_, contexts[spaced(len(contexts), _PROBES)]
    radii, _ = model.neighbours.nearest(model.place(probes), nearby_rows(len(contexts), len(learner.actions_)))
    reach = np.full(len(targets), np.quantile(radii, 0.9))
    return model.means.count(model.place(targets), chosen, reach, learner.threads)
