"""NW-LCB as Fan et al. state it, with given constants."""

from abc import abstractmethod
from dataclasses import dataclass, field

import numpy as np

from sim.arrays import Array
from sim.policy.learners.base import Model
from sim.policy.learners.nearby import Nearby, Placement
from sim.policy.search.local import Constants, LocalFit


@dataclass(kw_only=True)
class BallModel(Model):
    """A model that averages the rewards in a ball: NW-LCB, with given or tuned constants."""

    nearby: Nearby = field()
    pessimism: float = field()

    @property
    @abstractmethod
    def constants(self) -> Constants:
        """The constants of the width, in the rewards' units."""


@dataclass(frozen=True)
class PaperRule:
    """NW-LCB with given constants, as a `Learner` on arrays. `NWLCB` is the same rule for data frames.

    Args:
        beta, lipschitz, noise, bound, standardize, pessimism: As in `NWLCB`.
        threads: The number of threads that search, or None for one a core.

    Example:
        >>> contexts, actions = np.linspace(-1, 1, 100)[:, None], np.arange(100) % 2
        >>> model = PaperRule(noise=0.1).fit(contexts, actions, rewards=actions * contexts[:, 0])
        >>> model.assess(np.array([[-0.5], [0.5]])).choose(model.pessimism)
        array([0, 1])
    """

    beta: float = 1.0
    lipschitz: float = 1.0
    noise: float = 1.0
    bound: float | None = None
    standardize: bool = True
    pessimism: float = 1.0
    threads: int | None = 1

    def fit(self, contexts: Array, actions: Array, rewards: Array) -> "PaperModel":
        """Arrange the log for searches. There is nothing to choose."""
        constants = Constants(self.beta, lipschitz=self.lipschitz, noise=self.noise, bound=self.bound)
        if self.standardize:
            nearby = Nearby.standardised(contexts, actions, rewards, self.threads)
        else:
            as_they_are = Placement(scaling=None, weights=np.ones(contexts.shape[1]))
            nearby = Nearby(as_they_are, contexts, actions, rewards, self.threads)
        return PaperModel(nearby=nearby, pessimism=self.pessimism, given=constants)


@dataclass(kw_only=True)
class PaperModel(BallModel):
    """What `PaperRule` learns."""

    given: Constants
    width_is_bound: bool = True

    @property
    def constants(self) -> Constants:
        """As they were given."""
        return self.given

    def assess(self, targets: Array) -> LocalFit:
        """The mean reward in every arm's narrowest ball at each target."""
        return self.nearby.means.fit(self.nearby.place(targets), self.given, threads=self.nearby.threads)

    def describe(self) -> str:
        """That nothing was tuned, and how the model decides."""
        return f"The paper's rule was used, with the given constants. {super().describe()}"
