"""A learner's model together with the names that it never sees: those of the columns and of the actions."""

from dataclasses import dataclass
from math import inf
from typing import Any, Self

import numpy as np
import pandas as pd

from sim.analysis.display import Record
from sim.arrays import Array
from sim.errors import InputError, argument, require
from sim.files.columns import Kind, Labels, Table
from sim.files.design import Design
from sim.policy.evaluation.appraisal import MOST_PAIRS
from sim.policy.learners.base import Learner, Model
from sim.policy.learners.blend.learner import Blend
from sim.policy.learners.paper import BallModel, PaperRule
from sim.policy.learners.tuned import TunedRule

MOST_ACTIONS = 1000


def nwlcb_learner(
    *,
    beta: float = 1.0,
    lipschitz: float | None = None,
    noise: float | None = None,
    bound: float | None = None,
    standardize: bool = True,
    pessimism: float | None = None,
    threads: int | None = None,
) -> Learner:
    """The paper's rule if its constants are given, and otherwise the tuned one. `NWLCB` describes the arguments."""
    require(0 < beta <= 1, "beta", beta, "above 0 and at most 1")
    require(pessimism is None or 0 <= pessimism < inf, "pessimism", pessimism, "at least 0")
    require(threads is None or threads >= 1, "threads", threads, "at least 1")
    if lipschitz is None and noise is None and bound is None:
        return TunedRule(beta=beta, standardize=standardize, pessimism=pessimism, threads=threads)
    if lipschitz is None or noise is None:
        raise InputError(
            f"the paper's rule needs both {argument('lipschitz')} and {argument('noise')}. To have the constants "
            f"tuned, give neither, and no {argument('bound')}"
        )
    return PaperRule(
        beta=beta,
        lipschitz=lipschitz,
        noise=noise,
        bound=bound,
        standardize=standardize,
        pessimism=1.0 if pessimism is None else pessimism,
        threads=threads,
    )


def chosen_learner(learner: Learner | str | None, settings: dict[str, Any]) -> Learner:
    """The blend, unless a learner is given, or a setting that only NW-LCB on its own can follow."""
    if not isinstance(learner, str | None):
        if settings:
            names = " and ".join(map(argument, settings))
            raise InputError(f"with a {argument('learner')}, leave out {names}: such settings belong to the learner")
        return learner
    require(learner in (None, "blend", "nwlcb"), "learner", learner, "'blend', 'nwlcb' or a Learner")
    rule = nwlcb_learner(**settings)
    if learner != "nwlcb" and isinstance(rule, TunedRule) and rule.standardize:
        return Blend(beta=rule.beta, pessimism=rule.pessimism, threads=rule.threads)
    if learner == "blend":
        raise InputError(
            f"{argument('learner', 'blend')} chooses its own constants and distances. To give them yourself, "
            f"use {argument('learner', 'nwlcb')}"
        )
    return rule


@dataclass(frozen=True)
class FittedConstants(Record):
    """What NW-LCB uses, whether given or tuned: width(h) = lipschitz · h^beta + noise · sqrt(log n / N(h)).

    Attributes:
        beta, lipschitz, noise: The constants of that width, for a ball of radius h with N(h) of the log's n rows.
        bound: The width of an empty ball, or None if no ball may be empty.
        pessimism: The number of widths that are taken off an estimate.
        trust: How much lower the estimate is for an action never logged nearby than for one always logged.
        weights: The weight of each column in a distance.
    """

    beta: float
    lipschitz: float
    noise: float
    bound: float | None
    pessimism: float
    trust: float
    weights: dict[str, float]


@dataclass(frozen=True)
class NumericLog:
    """A log as a learner sees it, and the way back to its names."""

    contexts: Array  # (rows, columns of the design)
    arms: Array  # (rows,): places in `actions`
    rewards: Array  # (rows,)
    design: Design
    actions: Array  # the labels, sorted

    @classmethod
    def of(cls, table: Table, context: list[str], actions: Labels, rewards: Array, *, named: bool = True) -> Self:
        """From columns that are already checked. Only `named` columns can be told to be identifiers."""
        require(bool(context), "context", context, "one column or more")
        if len(actions.levels) > MOST_ACTIONS:
            raise InputError(f"the log has {len(actions.levels):,} distinct actions; the limit is {MOST_ACTIONS:,}")
        design = Design.of([table], context, refuse_ids=named)
        levels = pd.Series(actions.levels).to_numpy()
        order = np.argsort(levels.astype(str) if levels.dtype == object else levels)  # labels may be of mixed types
        arm_of_level = np.argsort(order)
        return cls(
            contexts=np.ascontiguousarray(design.rows(table)),
            arms=arm_of_level[actions.codes],
            rewards=rewards,
            design=design,
            actions=levels[order],
        )

    def learn(self, learner: Learner) -> "FittedPolicy":
        """Fit a learner to this log."""
        model = learner.fit(self.contexts, self.arms, self.rewards)
        return FittedPolicy(model=model, design=self.design, actions=self.actions)


@dataclass(frozen=True)
class FittedPolicy:
    """A model, the design that turns a table into its contexts, and the label of each of its arms."""

    model: Model
    design: Design
    actions: Array

    @property
    def kinds(self) -> dict[str, Kind]:
        """How a target's columns are to be read."""
        return self.design.kinds

    @property
    def weights(self) -> dict[str, float]:
        """Each column's weight in the model's distance. Without a distance of its own, all are 1."""
        names = self.design.names
        if self.model.nearby is None:
            return dict.fromkeys(names, 1.0)
        place = self.model.nearby.place
        kept = names if place.columns is None else [names[column] for column in place.columns]
        return dict.fromkeys(names, 0.0) | dict(zip(kept, place.weights.tolist(), strict=True))

    @property
    def places(self) -> dict[str, slice]:
        """Where each of the user's columns is among the design's."""
        places, start = {}, 0
        for name, levels in self.design.levels.items():
            places[name] = slice(start, start + (1 if levels is None else len(levels)))
            start = places[name].stop
        return places

    @property
    def constants(self) -> FittedConstants | None:
        """NW-LCB's constants. Another learner has none."""
        if not isinstance(self.model, BallModel):
            return None
        constants = self.model.constants
        return FittedConstants(
            beta=constants.beta,
            lipschitz=constants.lipschitz,
            noise=constants.noise,
            bound=constants.bound,
            pessimism=self.model.pessimism,
            trust=self.model.trust,
            weights=self.weights,
        )

    def decide(self, targets: Array) -> Array:
        """The arm chosen at each numeric target."""
        batches = np.array_split(np.ascontiguousarray(targets), 1 + len(targets) * len(self.actions) // MOST_PAIRS)
        return np.concatenate([self.model.assess(batch).choose(self.model.pessimism) for batch in batches])

    def explain(self, targets: Array) -> pd.DataFrame:
        """A row for each numeric target and action, with all that the model says of it."""
        assessment = self.model.assess(np.ascontiguousarray(targets))
        columns: dict[str, Any] = {
            "row": np.repeat(np.arange(len(targets)), len(self.actions)),
            "action": np.tile(self.actions, len(targets)),
        }
        return pd.DataFrame(columns | {name: values.ravel() for name, values in vars(assessment).items()})
