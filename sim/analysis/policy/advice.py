"""From a log and a table of targets to an action for each target, and how far to rely on it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sim.analysis.policy.fitted import NumericLog, nwlcb_learner
from sim.analysis.policy.result import THIN, Advice, Diagnostics
from sim.arrays import Array
from sim.errors import InputError, argument
from sim.files.columns import Kind, Labels, Table, TotalsChoice, distinct_roles, folded
from sim.files.dates import DateOrder
from sim.files.design import covariate_kinds, listed
from sim.policy.learners.base import Learner
from sim.policy.learners.nearby import Nearby
from sim.policy.learners.value import held_out_value

_FEW_ACTIONS = 10  # so few are never taken for identifiers


def advise(
    log: pd.DataFrame,
    target: pd.DataFrame,
    *,
    action: str,
    reward: str,
    context: Sequence[str],
    categorical: Sequence[str] | None = None,
    propensity: str | None = None,
    drop_missing: bool = False,
    decimal: str | None = None,
    date_order: DateOrder | None = None,
    totals: TotalsChoice | None = None,
    learner: Learner | None = None,
    **settings: Any,
) -> Advice:
    """Learn a policy from the log and apply it to the target's rows, as `sim policy` does.

    Args:
        log: A row for each past decision.
        target: A row for each decision to make.
        action: The log's column of actions.
        reward: The log's column of rewards. More is better.
        context: The columns, in both tables, that a decision may depend on.
        categorical: Those of them whose numbers are labels. Text always is.
        propensity: The log's column with the chance of the logged action, for the estimate of the value.
        drop_missing: Drop rows with missing values, instead of refusing them.
        decimal: The decimal mark of numbers that are stored as text, where it is ambiguous.
        date_order: "dmy" or "mdy", where the day and the month of dates in text could be swapped.
        totals: Whether to "drop" or "keep" a row that may be one of totals.
        learner: Any `Learner`. By default it is NW-LCB.
        **settings: NW-LCB's settings, as `NWLCB` takes them.

    Returns:
        The target's rows with their actions, the policy's estimated value, and diagnostics.

    Example:
        >>> rng = np.random.default_rng(0)
        >>> log = pd.DataFrame({"age": rng.uniform(20, 80, 400), "offer": rng.choice(["gift", "discount"], 400)})
        >>> log["profit"] = np.where(log["offer"] == "gift", log["age"] - 50, 0) + rng.normal(size=400)
        >>> advice = advise(log, pd.DataFrame({"age": [25, 75]}), action="offer", reward="profit", context=["age"])
        >>> advice.table[["age", "action", "thin_support"]]
           age    action  thin_support
        0   25  discount         False
        1   75      gift         False
    """
    if learner is None:
        learner = nwlcb_learner(**settings)
    elif settings:
        names = " and ".join(map(argument, settings))
        raise InputError(f"with a {argument('learner')}, leave out {names}: such settings belong to the learner")

    context = listed(context)
    distinct_roles(action=action, reward=reward, context=context, propensity=propensity)
    kinds: dict[str, Kind] = {reward: "number", **covariate_kinds(context, listed(categorical), [action])}
    if propensity:
        kinds[propensity] = "number"
    read = partial(Table, drop_missing=drop_missing, decimal=decimal, date_order=date_order, totals=totals)
    log_table = read(log, "log", kinds)
    logged = NumericLog.of(log_table, context, _checked_actions(log_table, action), log_table.numbers(reward))
    chances = log_table.chances(propensity, certain=True) if propensity else None
    policy = logged.learn(learner)

    target_table = read(target, "target", policy.kinds)
    targets = policy.design.rows(target_table)
    chosen, assessment = policy.decide(targets)
    nearby = policy.model.nearby or Nearby.standardised(logged.contexts, logged.arms, logged.rewards)
    unseen = policy.design.unseen(target_table)
    support = np.where(unseen.rows, 0, nearby.support(targets, chosen))
    # A model may overshoot, but no mean reward is shown outside the range of the logged ones.
    in_range = assessment.estimate.clip(logged.rewards.min(), logged.rewards.max())
    estimate = np.where(assessment.from_data, in_range, assessment.estimate)
    added = {
        "action": policy.actions[chosen],
        "estimate": estimate,
        "lower_bound": np.minimum(assessment.estimate - assessment.width, estimate),
        "support": support,
        "thin_support": support < THIN,
    }
    renamed = {name: f"{name}_given" for name in map(str, target.columns) if folded(name) in map(folded, added)}

    return Advice(
        table=target[target_table.kept].rename(columns=renamed).assign(**added),
        policy=policy,
        value=held_out_value(learner, logged.contexts, logged.arms, logged.rewards, chances),
        actions=_action_shares(logged, chosen),
        diagnostics=Diagnostics(
            log_rows=len(log_table),
            target_rows=len(target_table),
            thin_share=float(added["thin_support"].mean()),
            dropped_log_rows=log_table.dropped,
            dropped_target_rows=target_table.dropped,
            renamed=renamed,
            remarks=log_table.remarks + target_table.remarks + unseen.remarks,
        ),
        log_contexts=logged.contexts,
        target_contexts=targets,
    )


def _checked_actions(log: Table, column: str) -> Labels:
    """The column's labels, unless they cannot be meant as a choice among actions."""
    labels = log.labels(column)
    count, where = len(labels.levels), f"{log.source}: column {column!r}"
    if count < 2:
        raise InputError(f"{where} has one action only, {labels.levels[0]!r}")
    spellings: dict[str, object] = {}
    for key, level in zip(labels.keys, labels.levels, strict=True):
        if key in spellings:
            raise InputError(
                f"{where}: {spellings[key]!r} and {level!r} differ only in case or spacing. If they are one action, "
                "use one spelling; if not, rename one"
            )
        spellings[key] = level
    if count > max(len(log) / 2, _FEW_ACTIONS):
        raise InputError(f"{where} has {count:,} values in {len(log):,} rows, like an ID; name the column of actions")
    return labels


def _action_shares(log: NumericLog, chosen: Array) -> pd.DataFrame:
    logged_rows = np.bincount(log.arms)
    chosen_rows = np.bincount(chosen, minlength=len(log.actions))
    return pd.DataFrame(
        {
            "action": log.actions,
            "logged rows": logged_rows,
            "share of log": logged_rows / len(log.arms),
            "share of targets": chosen_rows / len(chosen),
        }
    )
