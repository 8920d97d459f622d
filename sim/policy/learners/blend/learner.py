"""The default learner.

An action's estimate starts from its mean reward, so that without further evidence the policy is the best single
action. To that it adds a weighted sum of other learners' opinions (`members.py`, `winners.py`) and of the logger's
habits. The weights are those that best predict logged rewards from the other rows (`stack.py`, `recipe.py`).
"""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np
from threadpoolctl import threadpool_limits

from sim.arrays import Array
from sim.policy.assessment import Assessment
from sim.policy.learners.arranged import Arranged
from sim.policy.learners.base import HeldOut, Model
from sim.policy.learners.blend import members
from sim.policy.learners.blend.members import Member
from sim.policy.learners.blend.recipe import Opinions, Recipe, usualness
from sim.policy.learners.blend.winners import winner_members
from sim.policy.learners.habits import Habits
from sim.policy.learners.means import arm_means, held_out_means
from sim.policy.learners.paper import BallModel
from sim.policy.learners.rivals import BestSingleAction
from sim.policy.search.local import Constants, in_chunks

_PESSIMISM = 0.5
_FEWEST_ROWS = 10


@dataclass(frozen=True)
class Blend:
    """The default `Learner`: a weighted sum of NW-LCB and other regressions. docs/methods/learning.md describes it.

    Args:
        beta: The smoothness that NW-LCB assumes, as one of the blend's learners.
        pessimism: How many widths to take off an estimate. A width is about one standard error. By default, ½.
        threads: With None, all cores.

    Example:
        >>> rng = np.random.default_rng(0)
        >>> contexts, actions = rng.uniform(-1, 1, (300, 1)), rng.integers(2, size=300)
        >>> model = Blend().fit(contexts, actions, actions * contexts[:, 0] + rng.normal(0, 0.2, 300))
        >>> model.assess(np.array([[-0.5], [0.5]])).choose(model.pessimism)
        array([0, 1])
    """

    beta: float = 1.0
    pessimism: float | None = None
    threads: int | None = 1

    def fit(self, contexts: Array, actions: Array, rewards: Array) -> Model:
        """Fit every learner, and weigh them. A log too short for that gets the best single action."""
        pessimism = _PESSIMISM if self.pessimism is None else self.pessimism
        log = Arranged.of(contexts, actions, rewards)
        if len(rewards) < _FEWEST_ROWS or not log.arm_rows:
            return BestSingleAction(pessimism).fit(contexts, actions, rewards)

        rows = np.arange(log.held_rows)
        points, logged = log.points[rows], log.actions[rows]
        # The matrices are small, so it is quicker to fit learners side by side than to share out each product.
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(self.threads or os.cpu_count()) as pool:
            ridge, winners = pool.submit(members.ridge_member, log), pool.submit(winner_members, log)
            learned_habits = pool.submit(Habits.of, log)
            kernel = pool.submit(members.tuned_kernel, log).result()
            trees = pool.submit(members.tree_member, log, noise_share=kernel.noise_ratio / (1 + kernel.noise_ratio))
            process = pool.submit(members.process_member, log, kernel)
            local = pool.submit(members.local_member, log, kernel, float(self.beta), self.threads).result()
            learners: list[Member] = [local.member, ridge.result(), process.result(), trees.result(), *winners.result()]
            opinions = list(pool.map(lambda learner: learner.assess(points, logged), learners))
            habits = learned_habits.result()
            chances = habits.classifier.chances(points, own=True)

        held = Opinions(held_out_means(log), dict(enumerate(opinions)), chances)
        recipe, assessment = Recipe.fitted(log, held)
        held_out = HeldOut(
            rows=log.given_rows[rows],
            assessment=assessment,
            chances=chances[:, log.new_arms],
            logger=habits,
            as_delivered=recipe.combine(replace(held, means=arm_means(log))),
        )
        return BlendModel(
            nearby=local.nearby,
            pessimism=pessimism,
            held_out=held_out,
            recipe=recipe,
            learners=learners,
            habits=habits,
            ball_constants=local.calibration.constants(log.reward_sd),
            threads=self.threads,
        )


@dataclass(kw_only=True)
class BlendModel(BallModel):
    """What `Blend` learns."""

    held_out: HeldOut = field()
    recipe: Recipe
    learners: list[Member]
    habits: Habits
    ball_constants: Constants
    threads: int | None

    @property
    def constants(self) -> Constants:
        """Those of NW-LCB, as one of the learners."""
        return self.ball_constants

    @property
    def trust(self) -> float:
        """The most that an estimate falls, from an action that the logger always takes to one that it never does."""
        if not self.habits.classifier.regressions:
            return 0.0
        always, never = usualness(np.array([1.0, 0.0])) @ self.recipe.weights.habits
        return float((always - never) * self.recipe.log.reward_sd)

    @property
    def shares(self) -> dict[str, float]:
        """The share of the weight that each learner has, from the largest. Those with none are left out."""
        weights: Counter[str] = Counter()
        for learner, weight in zip(self.learners, self.recipe.weights.own.tolist(), strict=True):
            weights[learner.name] += weight
        return {name: weight / weights.total() for name, weight in weights.most_common() if weight}

    def assess(self, targets: Array) -> Assessment:
        """The blend's estimate of every arm at each target, and about one standard error as its width."""
        log, weights = self.recipe.log, self.recipe.weights
        points = log.place(targets)
        used = np.flatnonzero((weights.own != 0) | (weights.common != 0))
        means = arm_means(log)
        estimate, width = np.empty((2, len(targets), log.arms))

        def fill(chunk: slice) -> None:
            opinions = {int(place): self.learners[place].assess(points[chunk]) for place in used}
            part = self.recipe.combine(Opinions(means, opinions, self.habits.classifier.chances(points[chunk])))
            estimate[chunk], width[chunk] = part.estimate, part.width

        in_chunks(fill, len(targets), self.threads)
        return Assessment(estimate=estimate, width=width)

    def describe(self) -> str:
        """Which learners count, and whether the logger is followed."""
        if self.shares:
            parts = ", ".join(f"{share:.0%} {name}" for name, share in self.shares.items())
            words = f"The estimates blend the learners that best predicted rewards they had not seen: {parts}."
        else:
            words = "No learner showed clearly that the rewards favour different actions in different contexts."
        if self.trust:
            words += " An action is marked down in contexts where the logger seldom took it."
        return words
