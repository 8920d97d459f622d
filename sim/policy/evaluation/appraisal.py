"""A model's decisions for the targets, with everything that says how far to rely on them."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from sim.arrays import Array
from sim.policy.assessment import Assessment
from sim.policy.evaluation.bounds import Errors
from sim.policy.evaluation.held_out import Log, by_refitting
from sim.policy.evaluation.limits import Limits
from sim.policy.evaluation.shift import Shift, density_ratio
from sim.policy.evaluation.value import Assessed, Evidence, Targets, Value, estimate_value
from sim.policy.learners.base import HeldOut, Learner, Model
from sim.policy.learners.nearby import Nearby, Placement

THIN = 10  # support is thin with fewer rows of the chosen action than this near a target
MOST_PAIRS = 2_000_000  # of a target and an action, assessed at a time, which bounds the memory
_UNTRIED_ROWS = 2  # a chance that gives an action fewer rows than this in the whole log is as good as none
_FEWEST_ROWS = 40  # a shorter log cannot spare any


@dataclass(frozen=True)
class Appraisal:
    """The arrays are (targets,). Rewards are net of costs."""

    chosen: Array
    estimate: Array
    lower_bound: Array
    support: Array  # the chosen action's logged rows nearby
    outside: Array  # where no logged row is near, whatever its action
    value: Value
    target_value: Value
    shift: Shift | None


@dataclass(frozen=True)
class _Decisions:
    """The arrays are (targets,)."""

    chosen: Array
    assessment: Assessment  # of the chosen action, before its cost
    chance: Array  # that the logger takes it
    untried: Array
    sample: Assessed  # evenly spaced targets, or all of them


def appraise(learner: Learner, model: Model, log: Log, targets: Array, limits: Limits, unseen: Array) -> Appraisal:
    """Decide for the targets with the model that the learner made of the log.

    `unseen` marks the targets that are already known to be unlike every logged row.
    """
    is_short = len(log.rewards) < _FEWEST_ROWS
    held_out = None if is_short else model.held_out or by_refitting(learner, log)
    beyond = _beyond_range(log.contexts, targets)
    decisions = _decide(model, held_out, log, targets, limits, beyond)
    chosen, assessment = decisions.chosen, decisions.assessment

    nearby = model.nearby or Nearby.standardised(log.contexts, log.actions, log.rewards)
    support = nearby.support(targets, chosen)
    outside = unseen | beyond | nearby.is_far(targets, support == 0)
    # A ball may reach across a line at which the logger stopped taking the action. Its fitted chance does not.
    expected_rows = np.floor(decisions.chance * nearby.neighbourhood_rows).astype(np.int64)
    support = np.where(expected_rows < THIN, np.minimum(support, expected_rows), support)
    support[outside] = 0

    least, most = log.rewards.min(), log.rewards.max()
    estimate, lower_bound = assessment.estimate, np.full(len(targets), least)
    value, target_value, shift = Value(), Value(), None
    if held_out:
        contexts = log.contexts[held_out.rows]
        evidence = _evidence(held_out, model, log, limits.lent(targets, contexts, Placement.standardising(contexts)))
        ratio = density_ratio(contexts, targets)
        errors = Errors.of(evidence, ratio)
        margin = errors.margin(assessment.width, nearby.gap(targets, chosen))
        if not model.width_is_bound:
            estimate = estimate - errors.optimism
            lower_bound = np.where(outside | decisions.untried, least, np.maximum(estimate - margin, least))
        spread = min(float(np.sqrt(np.mean(margin**2))) / 2, errors.sd)
        value = estimate_value(evidence)
        target_value = estimate_value(evidence, Targets(decisions.sample, ratio, float(outside.mean()), spread))
        shift = Shift.measured(contexts, targets, ratio, nearby.place)
    if model.width_is_bound:
        lower_bound = assessment.estimate - assessment.width

    # A model may overshoot, but no mean reward is shown outside the range of the logged ones.
    is_stand_in = model.width_is_bound & ~assessment.from_data
    estimate = np.where(is_stand_in, estimate, estimate.clip(least, most))
    return Appraisal(
        chosen=chosen,
        estimate=estimate - limits.cost[chosen],
        lower_bound=np.minimum(lower_bound, estimate) - limits.cost[chosen],
        support=support,
        outside=outside,
        value=value,
        target_value=target_value,
        shift=shift,
    )


def _decide(
    model: Model, held_out: HeldOut | None, log: Log, targets: Array, limits: Limits, beyond: Array
) -> _Decisions:
    """In batches of evenly spaced targets, so that the last is a sample of them all."""
    arms = len(limits.cost)
    count = ceil(len(targets) * arms / MOST_PAIRS)
    batches = [slice(first, None, count) for first in range(count)]
    chosen, chance, untried = np.zeros(len(targets), np.int64), np.zeros(len(targets)), np.zeros(len(targets), bool)
    least_chance = _least_chance(held_out, log) if held_out else 0.0
    assessments = []
    for rows in batches:
        contexts = np.ascontiguousarray(targets[rows])
        assessment = model.assess(contexts)
        chances = held_out.logger(contexts) if held_out else np.ones((len(contexts), arms))
        restrained = _restrained(model, log, contexts, assessment, beyond[rows])
        net = restrained.estimate - limits.cost
        batch = Assessed(limits.at(rows).apply(assessment), chances, model.pessimism, least_chance, restrained=net)
        chosen[rows] = batch.chosen
        chance[rows] = chances[np.arange(len(contexts)), batch.chosen]
        untried[rows] = batch.untried(batch.chosen)
        assessments.append(restrained.take(batch.chosen))
    order = np.argsort(np.concatenate([np.arange(len(targets))[rows] for rows in batches]))
    joined = Assessment.joined(assessments, lambda parts: np.concatenate(parts)[order])
    return _Decisions(chosen=chosen, assessment=joined, chance=chance, untried=untried, sample=batch)


def _restrained(model: Model, log: Log, targets: Array, assessment: Assessment, beyond: Array) -> Assessment:
    """The assessment, in which a target `beyond` the log has the estimates of the nearest point in the log's range.

    A fitted trend says nothing of rewards where no row was logged. A width that is a bound already allows for that.
    """
    if model.width_is_bound or not beyond.any():
        return assessment
    nearest = targets[beyond].clip(log.contexts.min(axis=0), log.contexts.max(axis=0))
    estimate = assessment.estimate.copy()
    estimate[beyond] = model.assess(nearest).estimate.clip(log.rewards.min(), log.rewards.max())
    return replace(assessment, estimate=estimate)


def _least_chance(held_out: HeldOut, log: Log) -> float:
    """Below this fitted chance an action counts as untried: no action was logged at even twice as much."""
    of_logged = held_out.chances[np.arange(len(held_out.rows)), log.actions[held_out.rows]]
    return max(float(of_logged.min()) / 2, _UNTRIED_ROWS / len(log.rewards))


def _evidence(held_out: HeldOut, model: Model, log: Log, limits: Limits) -> Evidence:
    rows = held_out.rows
    actions = log.actions[rows]
    fitted = held_out.chances[np.arange(len(rows)), actions]
    least_chance = _least_chance(held_out, log)
    return Evidence(
        assessed=Assessed(limits.apply(held_out.assessment), held_out.chances, model.pessimism, least_chance),
        actions=actions,
        rewards=log.rewards[rows] - limits.cost[actions],
        propensity=fitted if log.propensity is None else log.propensity[rows],
        as_delivered=limits.apply(held_out.as_delivered or held_out.assessment).choose(model.pessimism),
        trust=model.trust if log.propensity is None else None,
    )


def _beyond_range(contexts: Array, targets: Array) -> Array:
    """The targets that lie more than a standard deviation past the logged values of any column."""
    beyond = np.zeros(len(targets), bool)
    for logged, values in zip(contexts.T, targets.T, strict=True):
        slack = logged.std()
        beyond |= (values < logged.min() - slack) | (values > logged.max() + slack)
    return beyond
