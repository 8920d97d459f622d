"""Policy learners as estimators for a study."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sim.arrays import Array
from sim.errors import require
from sim.policy.learners.base import Learner, Model
from sim.policy.learners.tuned import TunedRule
from sim.policy.logs import Decisions, Logs
from sim.policy.search.local import Constants
from sim.policy.search.sharp import sharp_fit


@dataclass(frozen=True)
class LocalPolicy:
    """NW-LCB, told the problem's true constants: take the largest estimate − pessimism · width.

    Args:
        pessimism: 1 is NW-LCB, and 0 is greedy.
        beta: The smoothness to assume, in place of the problem's.
        lipschitz_scale: Multiplies the problem's Hölder constant.
        noise_scale: Multiplies the problem's noise.
        bound: The width of an empty ball, whose estimate is 0. Without it, no ball is empty.
        bandwidth: A fixed radius, in place of the one that minimises the width.

    Returns:
        When called on `Logs`, the `Decisions`.

    Example:
        >>> from sim.policy import Contextual
        >>> logs, truth = Contextual(n=50, targets=3).sample(np.random.default_rng(0), 2)
        >>> LocalPolicy()(logs).action.shape
        (2, 3)
    """

    pessimism: float = 1.0
    beta: float | None = None
    lipschitz_scale: float = 1.0
    noise_scale: float = 1.0
    bound: float | None = None
    bandwidth: float | None = None

    def __post_init__(self) -> None:
        require(self.bandwidth is None or self.bandwidth > 0, "bandwidth", self.bandwidth, "above 0")
        require(self.lipschitz_scale >= 0, "lipschitz_scale", self.lipschitz_scale, "at least 0")
        require(self.noise_scale >= 0, "noise_scale", self.noise_scale, "at least 0")
        self._constants(Constants(beta=1, lipschitz=1, noise=1))  # checks beta and bound

    def _constants(self, told: Constants) -> Constants:
        return Constants(
            beta=told.beta if self.beta is None else self.beta,
            lipschitz=told.lipschitz * self.lipschitz_scale,
            noise=told.noise * self.noise_scale,
            bound=self.bound,
        )

    def __call__(self, logs: Logs) -> Decisions:
        """Decide at every replication's targets."""
        fit = logs.fit(self._constants(logs.constants), self.bandwidth)
        return Decisions(action=fit.choose(self.pessimism), estimate=fit.estimate, width=_finite(fit.width))


@dataclass(frozen=True)
class SharpPolicy:
    """Our less cautious variant of NW-LCB. It has no proof, and its widths are not confidence bounds.

    It bounds an arm's bias by the mean distance to the ball's rows, not by the radius, and charges for noise only as
    far as the arm is rarer than the best-covered one. docs/methods/nwlcb.md has the formulas.

    Args:
        grace: With two arms, one is not charged for its noise until the other's ball has this many times its rows.
            With more, this factor is divided by the number of other arms, but is at least 1.

    Returns:
        When called on `Logs`, the actions (replications, targets).

    Example:
        >>> from sim.policy import Contextual
        >>> logs, truth = Contextual(n=50, targets=3).sample(np.random.default_rng(0), 2)
        >>> SharpPolicy()(logs).shape
        (2, 3)
    """

    grace: float = 6.0

    def __post_init__(self) -> None:
        require(self.grace >= 1, "grace", self.grace, "at least 1")

    def __call__(self, logs: Logs) -> Array:
        """Decide at every replication's targets."""
        return logs.in_balls(lambda means, targets: sharp_fit(means, targets, logs.constants, self.grace)).choose()


@dataclass(frozen=True)
class LearnedPolicy:
    """Any `Learner` as an estimator for a study.

    Args:
        learner: A `Learner`. In YAML, it is a config with a `_target_` of its own.

    Returns:
        When called on `Logs`, the `Decisions`.

    Example:
        >>> from sim.policy import Contextual, PaperRule
        >>> logs, truth = Contextual(n=50, targets=3).sample(np.random.default_rng(0), 2)
        >>> LearnedPolicy(PaperRule(noise=0.5))(logs).width.shape
        (2, 3, 2)
    """

    learner: Learner

    def __call__(self, logs: Logs) -> Decisions:
        """Fit the learner to each replication, and decide at its targets."""
        return _decide([self.learner.fit(log.contexts, log.actions, log.rewards) for log in logs.each()], logs)


@dataclass(frozen=True)
class TunedPolicy:
    """NW-LCB with its constants chosen from each log, as `NWLCB()` chooses them. It is told nothing of the problem.

    Args:
        greedy: Take the largest estimate, with no allowance for its width or for what the logger seldom did.

    Returns:
        When called on `Logs`, the `Decisions`.

    Example:
        >>> from sim.policy import Contextual
        >>> logs, truth = Contextual(n=50, targets=3).sample(np.random.default_rng(0), 2)
        >>> TunedPolicy()(logs).action.shape
        (2, 3)
    """

    greedy: bool = False

    def __call__(self, logs: Logs) -> Decisions:
        """Tune on each replication, and decide at its targets."""
        rule = TunedRule()
        models = logs.once(rule, lambda: [rule.fit(log.contexts, log.actions, log.rewards) for log in logs.each()])
        return _decide([model.greedy() for model in models] if self.greedy else models, logs)


def coin_flip(logs: Logs, rng: np.random.Generator) -> Array:
    """An estimator that chooses at random. As a control, it shows what a rule that learns nothing would lose.

    Args:
        logs: A block of replications.
        rng: A random generator, which a study provides.

    Returns:
        The actions (replications, targets).

    Example:
        >>> from sim.policy import Contextual
        >>> rng = np.random.default_rng(0)
        >>> logs, truth = Contextual(n=50, targets=3).sample(rng, 2)
        >>> coin_flip(logs, rng).shape
        (2, 3)
    """
    return rng.integers(logs.arms, size=logs.targets.shape[:2])


def _decide(models: Sequence[Model], logs: Logs) -> Decisions:
    """Apply each replication's model to its targets."""
    shape = logs.targets.shape[:2]
    action = np.empty(shape, np.int64)
    estimate = np.zeros((*shape, logs.arms))
    width = np.full(estimate.shape, np.inf)
    for replication, model in enumerate(models):
        assessment = model.assess(logs.targets[replication])
        known_arms = assessment.estimate.shape[1]  # a model has not heard of arms past the last one logged
        action[replication] = assessment.choose(model.pessimism)
        estimate[replication, :, :known_arms] = assessment.estimate
        width[replication, :, :known_arms] = assessment.width
    return Decisions(action=action, estimate=estimate, width=_finite(width))


def _finite(width: Array) -> Array:
    """An arm with no rows has an infinite width, which a study would count as a failure. A NaN is one."""
    return np.asarray(np.minimum(width, np.finfo(np.float64).max))
