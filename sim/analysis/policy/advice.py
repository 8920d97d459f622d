"""From a log and a table of targets to an action for each target, and how far to rely on it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from sim.analysis.policy.drivers import decision_drivers
from sim.analysis.policy.fitted import NumericLog, chosen_learner
from sim.analysis.policy.limits import Available, available_columns, read_limits
from sim.analysis.policy.result import Advice, Diagnostics
from sim.arrays import Array
from sim.errors import InputError
from sim.files.columns import Kind, Labels, Table, TotalsChoice, distinct_roles, folded
from sim.files.dates import DateOrder
from sim.files.design import covariate_kinds, listed
from sim.policy.evaluation.appraisal import THIN, appraise
from sim.policy.evaluation.held_out import Log
from sim.policy.evaluation.value import Value
from sim.policy.learners.base import Learner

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
    available: Available | None = None,
    cost: Mapping[Any, float] | None = None,
    drop_missing: bool = False,
    decimal: str | None = None,
    date_order: DateOrder | None = None,
    totals: TotalsChoice | None = None,
    learner: Learner | str | None = None,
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
        available: Which actions a target may get. Either the target's column that lists them, as "gift; discount",
            or for each action that not all may get, its column of yes and no, as `{"gift": "is_member"}`.
        cost: What each action costs, in the rewards' units, as `{"gift": 2}`. The others cost nothing.
        drop_missing: Drop rows with missing values, instead of refusing them.
        decimal: The decimal mark of numbers that are stored as text, where it is ambiguous.
        date_order: "dmy" or "mdy", where the day and the month of dates in text could be swapped.
        totals: Whether to "drop" or "keep" a row that may be one of totals.
        learner: "blend", which is the default, "nwlcb", or any `Learner`.
        **settings: As `NWLCB` takes them. Its constants, or `standardize=False`, select NW-LCB on its own.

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
    learner = chosen_learner(learner, settings)
    context = listed(context)
    distinct_roles(action=action, reward=reward, context=context, propensity=propensity)
    kinds: dict[str, Kind] = {reward: "number", **covariate_kinds(context, listed(categorical), [action])}
    if propensity:
        kinds[propensity] = "number"
    read = partial(Table, drop_missing=drop_missing, decimal=decimal, date_order=date_order, totals=totals)
    log_table = read(log, "log", kinds)
    logged = NumericLog.of(log_table, context, _checked_actions(log_table, action), log_table.numbers(reward))
    chances = log_table.chances(propensity, certain=True) if propensity else None

    limiting: dict[str, Kind] = dict.fromkeys(available_columns(available), "label")
    target_table = read(target, "target", limiting | logged.design.kinds)
    targets = logged.design.rows(target_table)
    unseen = logged.design.unseen(target_table)
    limits = read_limits(logged.actions, target_table, available, cost)

    numbers = Log(logged.contexts, logged.arms, logged.rewards, chances)
    with threadpool_limits(1, "blas"):  # its threads would only compete with the learner's
        policy = logged.learn(learner)
        appraisal = appraise(learner, policy.model, numbers, targets, limits, unseen.rows)
        drivers = decision_drivers(policy, targets, logged.contexts, limits)
    added = {
        "action": policy.actions[appraisal.chosen],
        "estimate": appraisal.estimate,
        "lower_bound": appraisal.lower_bound,
        "support": appraisal.support,
        "thin_support": appraisal.support < THIN,
    }
    renamed = {name: f"{name}_given" for name in map(str, target.columns) if folded(name) in map(folded, added)}

    return Advice(
        table=target[target_table.kept].rename(columns=renamed).assign(**added),
        policy=policy,
        value=_labelled(appraisal.value, policy.actions),
        target_value=_labelled(appraisal.target_value, policy.actions),
        shift=appraisal.shift,
        actions=_action_shares(logged, appraisal.chosen, limits.cost),
        diagnostics=Diagnostics(
            log_rows=len(log_table),
            target_rows=len(target_table),
            thin_share=float(added["thin_support"].mean()),
            outside_share=float(appraisal.outside.mean()),
            drivers=drivers,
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


def _labelled(value: Value, actions: Array) -> Value:
    if value.single_action is None:
        return value
    return replace(value, single_action=actions.tolist()[value.single_action])


def _action_shares(log: NumericLog, chosen: Array, cost: Array) -> pd.DataFrame:
    logged_rows = np.bincount(log.arms)
    chosen_rows = np.bincount(chosen, minlength=len(log.actions))
    shares = pd.DataFrame(
        {
            "action": log.actions,
            "logged rows": logged_rows,
            "share of log": logged_rows / len(log.arms),
            "share of targets": chosen_rows / len(chosen),
        }
    )
    return shares.assign(cost=cost) if cost.any() else shares
