"""The instances over which Theorem 1's worst case is taken. docs/methods/nwlcb.md describes them."""

from dataclasses import dataclass
from math import inf
from typing import Literal, NamedTuple

import numpy as np

from sim.arrays import Array, kernel
from sim.errors import InputError, argument, require
from sim.policy.generators.rewards import Bumps
from sim.policy.generators.scoring import Offline
from sim.policy.generators.shifts import Cells, NoShift
from sim.policy.logs import Decisions, Logs
from sim.policy.search.local import Constants

Member = Literal["rare", "even", "ramp", "flat"]
_MOST_ARMS = 1000


class _Layout(NamedTuple):
    """The mean rewards at some contexts, but for the signs. All arrays are (contexts,)."""

    arm: Array  # the one that differs: every other arm pays 0
    lift: Array  # what it pays, if the cell's sign is +
    cell: Array


@dataclass(frozen=True)
class CellFamily(Offline):
    """One member of the hard family, over which the worst case of Fan et al.'s Theorem 1 is taken.

    At each context one arm differs from the rest, which pay 0. The members are:

    - `rare`: that arm pays a bump of random sign on each cell of a grid, and is logged with probability zeta.
    - `even`: the same, but it is logged half of the time.
    - `ramp`: it rises through 0 along the first axis, and the logger always takes the best arm.
    - `flat`: it is worse by a constant, and has only a few rows.

    Args:
        n: Logged rows. If it or `sigma` is None, `worst_case_grid` chooses it.
        dim: Context columns.
        alpha: The transfer exponent. The larger, the less of the log lies where the targets do.
        beta: The rewards' smoothness.
        cells: Cells along each axis.
        zeta: The least chance that the logger takes the best arm.
        lipschitz: Scales the bumps.
        sigma: The noise's standard deviation.
        targets: The number of draws from the target, over which SubOpt is averaged.
        arms: The number of actions. The arm that differs is 1 in the first cell, 2 in the next, and so on.
        member: One of the four above.
        gap: For `flat`: how much worse the arm is, in units of sigma.
        rows: For `flat`: how often it is logged.
        shared_design: The replications of a block share contexts, actions and targets, and come in
            antithetic pairs. That is several times as fast. Monte-Carlo errors then come from whole blocks.

    Example:
        >>> logs, truth = CellFamily(n=50, cells=3).sample(np.random.default_rng(0), 1)
        >>> np.unique(truth)
        array([-0.0625,  0.    ,  0.0625])
    """

    n: int | None = 2048
    dim: int = 1
    alpha: float = 0.0
    beta: float = 1.0
    cells: int = 1
    zeta: float = 0.5
    lipschitz: float = 1.0
    sigma: float | None = 0.1
    targets: int = 200
    arms: int = 2
    member: Member = "rare"
    gap: float = 1.0
    rows: int = 1
    shared_design: bool = False

    def __post_init__(self) -> None:
        require(self.n is None or self.n >= 4, "n", self.n, "at least 4")
        require(1 <= self.dim <= 1000, "dim", self.dim, "from 1 to 1,000")
        require(0 < self.zeta <= 0.5, "zeta", self.zeta, "above 0 and at most 0.5")
        require(self.sigma is None or 0 < self.sigma < inf, "sigma", self.sigma, "finite and above 0")
        require(self.targets >= 1, "targets", self.targets, "at least 1")
        require(2 <= self.arms <= _MOST_ARMS, "arms", self.arms, f"from 2 to {_MOST_ARMS:,}")
        require(self.member in ("rare", "even", "ramp", "flat"), "member", self.member, "rare, even, ramp or flat")
        require(self.gap > 0, "gap", self.gap, "above 0")
        require(1 <= self.rows <= (self.n or inf) / 2, "rows", self.rows, "from 1 to half of n")
        self.bumps.cell_count(self.dim)  # these two check the other fields
        Cells(cells=self.cells, alpha=self.alpha)

    @property
    def bumps(self) -> Bumps:
        """The rewards of `rare` and `even`."""
        return Bumps(beta=self.beta, lipschitz=self.lipschitz, cells=self.cells)

    @property
    def shift(self) -> Cells:
        """The source and the target of `rare` and `even`. The other members have no shift."""
        return Cells(cells=self.cells, alpha=self.alpha)

    @property
    def minimax_slope(self) -> float:
        """Theorem 1's exponent of zeta · n."""
        return minimax_slope(self.dim, self.alpha, self.beta)

    @property
    def size(self) -> int:
        """`n`, which must have been set or chosen."""
        if self.n is None:
            raise _not_chosen("n")
        return self.n

    @property
    def constants(self) -> Constants:
        """What a learner is told, which is the same for every member."""
        if self.sigma is None:
            raise _not_chosen("sigma")
        return Constants(beta=self.beta, lipschitz=self.bumps.holder, noise=self.sigma)

    @property
    def replication_bytes(self) -> int:
        """Roughly: two numbers a row, and unless the design is shared, three copies of each context and four more."""
        numbers = 2 if self.shared_design else 3 * self.dim + 6
        return np.dtype(float).itemsize * (self.size * numbers + self.targets * self.arms)

    def sample(self, rng: np.random.Generator, size: int) -> tuple[Logs, Array]:
        """Draw `size` replications: their `Logs`, and the mean rewards (replications, targets, arms)."""
        if self.shared_design or size == 1:
            return self._on_one_design(rng, size)
        logs, truths = zip(*(self._on_one_design(rng, 1) for _ in range(size)), strict=True)
        names = ("contexts", "actions", "rewards", "targets")
        arrays = {name: np.concatenate([getattr(each, name) for each in logs]) for name in names}
        return Logs(**arrays, arms=self.arms, constants=self.constants), np.concatenate(truths)

    def score(self, output: Decisions | Array, truth: Array) -> dict[str, Array]:
        """The scores of `Contextual`. `Decisions` also get `ceiling`, which bounds SubOpt unless a bound misses."""
        scores = super().score(output, truth)
        if isinstance(output, Decisions):
            best_width = np.take_along_axis(output.width, truth.argmax(axis=2)[..., None], axis=2)[..., 0]
            has_no_bound = best_width == np.finfo(np.float64).max
            scores["ceiling"] = 2 * np.where(has_no_bound, np.ptp(truth, axis=2) / 2, best_width).mean(axis=1)
        return scores

    def compile(self) -> None:
        """Compile the search and the generators, so that workers find them in the cache."""
        super().compile()
        for dim in (1, 2):
            logs, _ = CellFamily(n=16, dim=dim, targets=1, shared_design=True).sample(np.random.default_rng(0), 2)
            logs.fit(logs.constants)

    @property
    def _has_cells(self) -> bool:
        return self.member in ("rare", "even")

    def _on_one_design(self, rng: np.random.Generator, draws: int) -> tuple[Logs, Array]:
        shift = self.shift if self._has_cells else NoShift()
        contexts = shift.source(rng, self.size, self.dim)
        targets = shift.target(rng, self.targets, self.dim)
        logged, wanted = self._layout(contexts), self._layout(targets)
        takes_arm = self._logger(logged, rng)
        signs = self._signs(rng, draws)

        # The two draws of a pair have opposite signs and the same noise; or if there are no signs, opposite noise.
        rewards = np.empty((draws, self.size))
        for first in rewards[::2]:
            rng.standard_normal(out=first)
        sigma = self.constants.noise
        scales = (sigma, sigma if self._has_cells else -sigma)
        _finish_rewards((rewards,), scales, np.flatnonzero(takes_arm), logged.lift, logged.cell, signs)
        truth = np.zeros((draws, self.targets, self.arms))
        truth[:, np.arange(self.targets), wanted.arm] = signs[:, wanted.cell] * wanted.lift
        logs = Logs(
            contexts=np.broadcast_to(contexts, (draws, *contexts.shape)),
            actions=np.broadcast_to(logged.arm * takes_arm, rewards.shape),  # otherwise arm 0
            rewards=rewards,
            targets=np.broadcast_to(targets, (draws, *targets.shape)),
            arms=self.arms,
            constants=self.constants,
        )
        return logs, truth

    def _layout(self, contexts: Array) -> _Layout:
        arm = np.broadcast_to(np.int64(1), len(contexts))
        if self._has_cells:
            cell, lift = self.bumps.locate(contexts)
            return _Layout(arm=arm if self.arms == 2 else 1 + cell % (self.arms - 1), lift=lift, cell=cell)
        if self.member == "ramp":
            offset = contexts[:, 0] - 0.5
            lift = self.bumps.holder / 2 * np.copysign(abs(2 * offset) ** self.beta, offset)
        else:
            lift = np.full(len(contexts), -self.gap * self.constants.noise)
        return _Layout(arm=arm, lift=lift, cell=np.zeros(len(contexts), np.int64))

    def _logger(self, layout: _Layout, rng: np.random.Generator) -> Array:
        """For each row, whether the arm that differs is logged."""
        if self._has_cells:
            return rng.random(self.size) < (self.zeta if self.member == "rare" else 0.5)
        if self.member == "ramp":
            return layout.lift > 0
        takes_arm = np.zeros(self.size, bool)
        takes_arm[rng.choice(self.size, self.rows, replace=False)] = True
        return takes_arm

    def _signs(self, rng: np.random.Generator, draws: int) -> Array:
        """(draws, cells). Each draw's are fair and independent, and every second draw has its neighbour's opposite."""
        if not self._has_cells:
            return np.ones((draws, 1), np.int8)
        signs = 2 * rng.integers(2, size=(draws, self.bumps.cell_count(self.dim)), dtype=np.int8) - 1
        signs[1::2] = -signs[:-1:2]
        return signs


def minimax_slope(dim: int, alpha: float, beta: float) -> float:
    """The exponent of zeta · n in the worst-case SubOpt."""
    return -beta / (2 * beta + alpha + dim)


def _not_chosen(name: str) -> InputError:
    return InputError(f"{argument(name)} is not set; give it a value, or expand with sim.policy.worst_case_grid")


@kernel
def _finish_rewards(
    out: tuple[Array], scales: tuple[float, float], rows: Array, lift: Array, cell: Array, signs: Array
) -> None:
    """Turn the standard normals in each pair's first draw into both draws' noise, and add the means of these `rows`.

    The tuple keeps the rewards writable.
    """
    (rewards,) = out
    for draw in range(len(rewards) - 1, -1, -1):  # a pair's second draw reads the first, before that is changed
        normals, noise, scale = rewards[draw - draw % 2], rewards[draw], scales[draw % 2]
        for row in range(len(noise)):
            noise[row] = scale * normals[row]
        for row in rows:
            noise[row] += signs[draw, cell[row]] * lift[row]
