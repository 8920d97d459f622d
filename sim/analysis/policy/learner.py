"""NW-LCB as a scikit-learn-style learner, on arrays or data frames."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from sim.arrays import Array
from sim.errors import InputError, require, suggest
from sim.files.columns import Kind, Labels, Table
from sim.files.design import Design, covariate_kinds, listed
from sim.policy.learners.tuning import Scaling, Tuned
from sim.policy.search.local import Constants, LocalFit, LocalMeans, Neighbours

MOST_ACTIONS = 1000
_MOST_BALLS = 2_000_000  # fitted at a time, which bounds the memory of `predict`


class _Given:
    """The paper's rule, with the user's constants."""

    trust = 0.0
    pessimism = 1.0

    def __init__(
        self, contexts: Array, actions: Array, rewards: Array, constants: Constants, standardize: bool
    ) -> None:
        self.constants, self.weights = constants, np.ones(contexts.shape[1])
        self.place = Scaling.standardising(contexts).rounded if standardize else np.asarray
        self._placed = self.place(contexts)
        self.means = LocalMeans(self._placed, actions, rewards, int(actions.max()) + 1)

    @cached_property
    def neighbours(self) -> Neighbours:
        return Neighbours(self._placed)

    def fit(self, targets: Array, threads: int | None) -> LocalFit:
        return self.means.fit(self.place(targets), self.constants, threads=threads)


@dataclass(eq=False)
class NWLCB:
    """At each context, take the action with the largest estimate − pessimism · width (Fan et al.).

    With `lipschitz` and `noise`, this is the paper's rule: the estimate is the mean reward in the ball
    that minimises width(h) = lipschitz · h^beta + noise · sqrt(log n / N(h)). Without them, everything is
    chosen from the data, as `sim.policy.learners.tuning` describes, and `constants_` reports it.

    Args:
        bound: The width of an empty ball, whose estimate is 0. Without it, no ball is empty.
        standardize: Measure distance in standard deviations; when tuning, also weight columns by relevance.
        pessimism: 1 is the paper's rule and 0 is greedy. By default it is 1, or tuned with the constants.
        categorical: Columns whose numbers are labels. Text always is.
        threads: By default, all cores.
    """

    beta: float = 1.0
    lipschitz: float | None = None
    noise: float | None = None
    bound: float | None = None
    standardize: bool = True
    pessimism: float | None = None
    categorical: list[str] | None = None
    threads: int | None = None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            if name not in self.get_params():
                raise InputError(f"NWLCB has no parameter {name!r}; {suggest(name, self.get_params())}")
            setattr(self, name, value)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=True))

    def fit(self, X: Any, actions: Any, rewards: Any) -> Self:
        """Learn from a log. Actions may be any labels; rows are matched by position."""
        frame, self._named = _as_frame(X, "X"), isinstance(X, pd.DataFrame)
        require(np.shape(actions) == (len(frame),), "actions", np.shape(actions), f"one for each of {len(frame)} rows")
        require(np.shape(rewards) == (len(frame),), "rewards", np.shape(rewards), f"one for each of {len(frame)} rows")
        logged = pd.DataFrame({"actions": _as_column(actions), "rewards": _as_column(rewards)}, frame.index, copy=False)
        log = Table(logged, "the log", {"actions": "label", "rewards": "number"})
        contexts = Table(frame, "X", covariate_kinds(list(frame.columns), listed(self.categorical)))
        return self.fit_table(contexts, list(frame.columns), log.labels("actions"), log.numbers("rewards"))

    def fit_table(self, table: Table, context: list[str], actions: Labels, rewards: Array) -> Self:
        """`fit`, from columns that are already checked."""
        require(bool(context), "context", context, "one column or more")
        if len(actions.levels) > MOST_ACTIONS:
            raise InputError(f"the log has {len(actions.levels):,} distinct actions; the limit is {MOST_ACTIONS:,}")
        self.design_ = Design.of([table], context, refuse_ids=getattr(self, "_named", True))
        levels = pd.Series(actions.levels)
        order = levels.map(str).argsort() if levels.dtype == object else levels.argsort()
        self.actions_: Array = levels.to_numpy()[order]
        self.n_features_in_ = len(context)
        self.model_ = self.learn(self.design_.rows(table), np.argsort(np.asarray(order))[actions.codes], rewards)
        self.pessimism_ = self.model_.pessimism if self.pessimism is None else self.pessimism
        return self

    def learn(self, contexts: Array, actions: Array, rewards: Array) -> Tuned | _Given:
        """The model for numeric contexts and actions that count from 0."""
        require(self.pessimism is None or 0 <= self.pessimism < np.inf, "pessimism", self.pessimism, "at least 0")
        require(self.threads is None or self.threads >= 1, "threads", self.threads, "at least 1")
        contexts = np.ascontiguousarray(contexts)
        constants = Constants(self.beta, self.lipschitz or 0, self.noise or 0, self.bound)
        if self.lipschitz is not None and self.noise is not None:
            return _Given(contexts, actions, rewards, constants, self.standardize)
        if (self.lipschitz, self.noise, self.bound) != (None, None, None):
            raise InputError(
                "give both lipschitz and noise, or else none of lipschitz, noise and bound to have them tuned"
            )
        return Tuned(
            contexts, actions, rewards, int(actions.max()) + 1, beta=float(self.beta), standardize=self.standardize
        )

    @property
    def constants_(self) -> dict[str, Any]:
        """What the fit uses, whether given or chosen."""
        weights = dict(zip(self.design_.names, self.model_.weights.tolist(), strict=True))
        return vars(self.model_.constants) | {
            "pessimism": self.pessimism_,
            "trust": self.model_.trust,
            "weights": weights,
        }

    @property
    def kinds(self) -> dict[str, Kind]:
        """How a target's columns are to be read."""
        if not hasattr(self, "model_"):
            raise InputError("this NWLCB is not fitted: call fit first")
        return {name: "number" if levels is None else "label" for name, levels in self.design_.levels.items()}

    def _matrix(self, targets: Any) -> Array:
        frame, kinds = _as_frame(targets, "targets"), self.kinds
        if not (self._named and isinstance(targets, pd.DataFrame)):
            require(frame.shape[1] == len(kinds), "targets", frame.shape, f"of {len(kinds)} columns, as in fit")
            frame = frame.set_axis(list(kinds), axis=1)
        if not len(frame):
            return np.empty((0, len(self.design_.names)))
        return self.design_.rows(Table(frame, "targets", kinds))

    def balls(self, targets: Array) -> LocalFit:
        """Every action's ball at numeric targets."""
        return self.model_.fit(np.ascontiguousarray(targets), self.threads)

    def decide(self, targets: Array) -> tuple[Array, LocalFit]:
        """The chosen actions' numbers at numeric targets, and their balls."""
        parts = []
        for part in np.array_split(targets, 1 + len(targets) * len(self.actions_) // _MOST_BALLS):
            fit = self.balls(part)
            chosen = fit.choose(self.pessimism_)
            parts.append((chosen, *(values[np.arange(len(part)), chosen] for values in vars(fit).values())))
        chosen, *own = map(np.concatenate, zip(*parts, strict=True))
        return chosen, LocalFit(*own)

    def predict(self, targets: Any) -> Array:
        """The action for each row, with the label that it had in the log."""
        chosen, _ = self.decide(self._matrix(targets))
        return np.asarray(self.actions_[chosen])

    def explain(self, targets: Any) -> pd.DataFrame:
        """A row for each target and action: row, action, estimate, width, bandwidth, count."""
        fit = self.balls(self._matrix(targets))
        rows, actions = fit.count.shape
        places = {"row": np.repeat(np.arange(rows), actions), "action": np.tile(self.actions_, rows)}
        return pd.DataFrame(places | {name: values.ravel() for name, values in vars(fit).items()})


def _as_frame(values: Any, name: str) -> pd.DataFrame:
    if isinstance(values, pd.DataFrame):
        return values.rename(columns=str)
    require(np.ndim(values) in (1, 2), name, np.shape(values), "a table with a row for each context")
    frame = pd.DataFrame(values, copy=False)
    frame.columns = [f"x{place}" for place in range(frame.shape[1])]
    return frame


def _as_column(values: Any) -> Any:
    """Without a series' index, so that rows match by position."""
    return values.array if isinstance(values, pd.Series) else values
