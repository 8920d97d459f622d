"""NW-LCB as a scikit-learn estimator, on arrays or data frames."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self
from warnings import warn

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from sim.analysis.policy.fitted import FittedConstants, FittedPolicy, NumericLog, nwlcb_learner
from sim.arrays import Array
from sim.errors import InputError, require
from sim.files.columns import Kind, Table, TotalsChoice
from sim.files.dates import DateOrder
from sim.files.design import covariate_kinds, listed


@dataclass(eq=False, repr=False)
class NWLCB(BaseEstimator):  # type: ignore[misc]
    """At each context, take the action with the largest estimate − pessimism · width (Fan et al.).

    With `lipschitz` and `noise`, this is the paper's rule: the estimate is the mean reward in the ball
    that minimises width(h) = lipschitz · h^beta + noise · sqrt(log n / N(h)). Without them, everything is
    chosen from the data, as docs/methods/learning.md describes, and `constants_` reports it.

    Args:
        beta: The rewards' smoothness, above 0 and at most 1.
        lipschitz: The most that a mean reward changes over a distance of 1.
        noise: The paper's C, of the order of the noise's standard deviation.
        bound: The width of an empty ball, whose estimate is 0. Without it, no ball is empty.
        standardize: Measure distance in standard deviations; when tuning, also weight columns by relevance.
        pessimism: 1 is the paper's rule and 0 is greedy. By default it is 1, or tuned with the constants.
        categorical: Columns whose numbers are labels. Text always is.
        threads: By default, all cores.
        decimal, date_order, totals: How to read a data frame where it is ambiguous, as in `advise`.

    Example:
        >>> rng = np.random.default_rng(0)
        >>> age, offer = rng.uniform(20, 80, 400), rng.choice(["gift", "discount"], 400)
        >>> profit = np.where(offer == "gift", age - 50, 0) + rng.normal(size=400)
        >>> NWLCB().fit(age, offer, profit).predict([25, 75]).tolist()
        ['discount', 'gift']
    """

    beta: float = 1.0
    lipschitz: float | None = None
    noise: float | None = None
    bound: float | None = None
    standardize: bool = True
    pessimism: float | None = None
    categorical: list[str] | None = None
    threads: int | None = None
    decimal: str | None = None
    date_order: DateOrder | None = None
    totals: TotalsChoice | None = None

    def fit(self, X: Any, actions: Any, rewards: Any) -> Self:
        """Learn from a log. Rows are matched by position.

        Args:
            X: The contexts, as a data frame or an array with a row for each.
            actions: The logged action of each row, under any labels.
            rewards: The reward of each row. More is better.

        Returns:
            This estimator, with the sorted labels in `actions_`.

        Example:
            >>> NWLCB().fit([0, 1, 2], ["b", "a", "b"], [1.0, 0.0, 2.0]).actions_.tolist()
            ['a', 'b']
        """
        learner = nwlcb_learner(
            beta=self.beta,
            lipschitz=self.lipschitz,
            noise=self.noise,
            bound=self.bound,
            standardize=self.standardize,
            pessimism=self.pessimism,
            threads=self.threads,
        )
        frame = _as_frame(X, "X")
        columns = {"actions": _as_column(actions, "actions", frame), "rewards": _as_column(rewards, "rewards", frame)}
        logged = pd.DataFrame(columns, frame.index, copy=False)
        names = list(frame.columns)
        self._named = isinstance(X, pd.DataFrame)
        kinds = covariate_kinds(names, listed(self.categorical))
        contexts = self._read(frame, "X", kinds, self.totals if self._named else "keep")
        if not contexts.kept.all():
            logged = logged[contexts.kept]
        outcomes = self._read(logged, "the log", {"actions": "label", "rewards": "number"}, "keep")
        log = NumericLog.of(contexts, names, outcomes.labels("actions"), outcomes.numbers("rewards"), named=self._named)
        self.policy_ = log.learn(learner)
        self.actions_ = log.actions
        self.n_features_in_ = len(names)
        return self

    def predict(self, targets: Any) -> Array:
        """Choose an action for each target.

        Args:
            targets: Contexts like those of `fit`. Data frames are matched by name, and arrays by position.

        Returns:
            The actions, with the labels that they had in the log.

        Example:
            >>> policy = NWLCB(lipschitz=1, noise=0.1).fit([0, 0, 9, 9], ["a", "b", "a", "b"], [1, 0, 0, 1])
            >>> policy.predict([1, 8]).tolist()
            ['a', 'b']
        """
        chosen = self._fitted().decide(self._as_contexts(targets))
        return np.asarray(self.actions_[chosen])

    def explain(self, targets: Any) -> pd.DataFrame:
        """Show what each decision rests on.

        Args:
            targets: As for `predict`.

        Returns:
            A row for each target and action: its estimate and width, and the radius and the rows of its ball.

        Example:
            >>> policy = NWLCB(lipschitz=1, noise=0, standardize=False).fit([0, 3], ["a", "b"], [5, 6])
            >>> policy.explain([1])
               row action  estimate  width  bandwidth  count
            0    0      a       5.0    1.0        1.0      1
            1    0      b       6.0    2.0        2.0      1
        """
        return self._fitted().explain(self._as_contexts(targets))

    @property
    def constants_(self) -> FittedConstants:
        """What the fit uses, whether given or tuned.

        Returns:
            A record whose fields can also be looked up by name.

        Example:
            >>> constants = NWLCB(lipschitz=2, noise=0.5).fit([0, 3], ["a", "b"], [5, 6]).constants_
            >>> constants.noise, constants["weights"]
            (0.5, {'x0': 1.0})
        """
        constants = self._fitted().constants
        assert constants is not None
        return constants

    def _fitted(self) -> FittedPolicy:
        if not hasattr(self, "policy_"):
            raise _NotFitted("this NWLCB is not fitted: call fit first")
        return self.policy_

    def _as_contexts(self, targets: Any) -> Array:
        frame = _as_frame(targets, "targets")
        kinds, design = self.policy_.kinds, self.policy_.design
        if not (self._named and isinstance(targets, pd.DataFrame)):
            require(frame.shape[1] == len(kinds), "targets", frame.shape, f"of {len(kinds)} columns, as in fit")
            frame.columns = _header(kinds)
        if not len(frame):
            return np.empty((0, len(design.names)))
        table = self._read(frame, "targets", kinds, "keep")  # every target gets an action
        for remark in design.unseen(table).remarks:
            warn(remark, stacklevel=3)
        return design.rows(table)

    def _read(self, frame: pd.DataFrame, role: str, kinds: dict[str, Kind], totals: TotalsChoice | None) -> Table:
        table = Table(frame, role, kinds, decimal=self.decimal, date_order=self.date_order, totals=totals)
        for remark in table.remarks:
            warn(remark, stacklevel=3)
        return table


class _NotFitted(InputError, AttributeError):
    """Also an `AttributeError`, as scikit-learn's is, so that `hasattr` and notebooks can look at an unfitted one."""


def _as_frame(values: Any, name: str) -> pd.DataFrame:
    if isinstance(values, pd.DataFrame):
        return values.rename(columns=str)
    require(np.ndim(values) in (1, 2), name, np.shape(values), "a table with a row for each context")
    frame = pd.DataFrame(values, copy=False)
    frame.columns = _header(f"x{place}" for place in range(frame.shape[1]))
    return frame


def _header(names: Iterable[str]) -> pd.Index:
    """Pandas would convert plain names to Arrow's text, which takes longer than searching a small log."""
    return pd.Index(list(names), dtype=object)


def _as_column(values: Any, name: str, frame: pd.DataFrame) -> Any:
    """A value for each row of the frame. A series loses its index, so that rows match by position."""
    require(np.shape(values) == (len(frame),), name, np.shape(values), f"one for each of {len(frame)} rows")
    return values.array if isinstance(values, pd.Series) else values
