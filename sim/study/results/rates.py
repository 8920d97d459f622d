"""How fast a metric falls with a size: slopes on logarithmic axes, and whether they keep up with a theory."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import log
from typing import TYPE_CHECKING, Any, Literal

from sim.errors import InputError, argument, require, suggest
from sim.study.model import Cell
from sim.study.results.cells import CellResult
from sim.study.results.jackknife import GROUPS, T_99, Measured, held_out_max, log_slope
from sim.study.results.tally import Missing

if TYPE_CHECKING:
    import pandas as pd

Columns = Mapping[str, str]  # each swept key's column in the summary
_ROUNDING = 1e-12  # a smaller standard error is that of exact numbers


@dataclass(frozen=True)
class RateCheck:
    """A study's key `rate`, and the arguments of `Run.rate`, which explains them."""

    over: str
    metric: str | None = None
    theory: float | str | None = None
    worst_over: str | Sequence[str] = ()
    log_factor: bool = False
    tolerance: float = 0.05
    least_range: float = 1.0
    controls: Sequence[str] = ()  # estimators that a study expects the check to reject

    def __post_init__(self) -> None:
        require(self.tolerance >= 0, "tolerance", self.tolerance, "at least 0")

    @property
    def members(self) -> list[str]:
        """The keys over which the worst case is taken."""
        return [self.worst_over] if isinstance(self.worst_over, str) else list(self.worst_over)

    def refuse_unknown_keys(self, cells: Sequence[Cell], columns: Columns) -> None:
        """Each key that it names must be swept, or be a setting of the problem."""
        named = [("over", self.over), *(("worst_over", name) for name in self.members)]
        if isinstance(self.theory, str):
            named.append(("theory", self.theory))
        for what, name in named:
            is_swept = _swept_key(name, columns) is not None
            if not is_swept and not any(_has_setting(cell, name.removeprefix("problem.")) for cell in cells):
                raise InputError(f"{argument(what, name)}: no such key; {suggest(str(name), columns.values())}")


@dataclass(frozen=True)
class Rate:
    """One estimator's metric at each size, in one setting."""

    check: RateCheck
    setting: Mapping[str, Any]  # by column: the swept keys that are neither the size nor in `worst_over`
    estimator: str
    over: str  # the size's column
    sizes: Sequence[float]
    values: Sequence[Measured]
    theory: float | None

    @property
    def against(self) -> str:
        """What the slope is against, such as "n" or "n / log n"."""
        return f"{self.over} / log {self.over}" if self.check.log_factor else self.over

    @property
    def abscissas(self) -> list[float]:
        """The values of `against`."""
        return [size / log(size) if self.check.log_factor else size for size in self.sizes]

    @property
    def slope(self) -> Measured:
        """By least squares on logarithmic axes. It is NaN unless there are two sizes, with values above 0."""
        if len(self.sizes) < 2 or not all(each.value > 0 for each in self.values):
            return Measured.exact(float("nan"))
        slope = log_slope(self.abscissas, self.values)
        return Measured.exact(slope.value) if slope.se < _ROUNDING else slope

    @property
    def obstacle(self) -> str | None:
        """Why there can be no verdict, if so."""
        if self.theory is None:
            return "no theory was given"
        if len(self.sizes) < 2:
            return f"a slope needs two values of {self.over} or more"
        if self.sizes[-1] < self.check.least_range * self.sizes[0]:
            return f"a rate is judged over a {self.check.least_range:g}-fold range of {self.over} or more"
        for size, each in zip(self.sizes, self.values, strict=True):
            if not each.value > 0:
                return f"the mean at {self.over} = {size:,} is {each.value:.3g}, which has no logarithm"
        return None if self.slope.complete else f"a verdict needs {GROUPS} blocks"

    @property
    def verdict(self) -> Literal["holds", "fails", "inconclusive"]:
        """A rate is an upper bound, so only a slope above theory + tolerance fails. Its 99% interval decides."""
        if self.obstacle is not None or self.theory is None:
            return "inconclusive"
        steepest, flattest = self.slope.interval(T_99)
        if flattest <= self.theory + self.check.tolerance:
            return "holds"
        return "fails" if steepest > self.theory + self.check.tolerance else "inconclusive"


def fit_rates(cells: Sequence[CellResult], columns: Columns, check: RateCheck, metric: str) -> list[Rate]:
    """A rate for each setting and estimator. `metric` is used if the check names none."""
    over = _swept_key(check.over, columns)
    if over is None:
        raise Missing(f"{argument('over', check.over)}: the run does not sweep it; give it two values or more")
    _check_sizes(cells, over, check)
    members = {_swept_key(name, columns) for name in check.members}
    keys = [key for key in columns if key != over and key not in members and not _follows(cells, key, over)]

    rates = []
    for labels, setting in _grouped(cells, keys).items():
        by_size = {size: group for (size,), group in sorted(_grouped(setting, [over]).items())}
        if not check.members and any(len(group) > 1 for group in by_size.values()):
            raise Missing(f"several cells have the same {columns[over]}; name their key in {argument('worst_over')}")
        for name in dict.fromkeys(name for cell in setting for name in cell.tallies):
            worst = {size: _worst(group, name, check.metric or metric) for size, group in by_size.items()}
            found = {size: value for size, value in worst.items() if value is not None}
            if found:
                rate = Rate(
                    check=check,
                    setting={columns[key]: label for key, label in zip(keys, labels, strict=True)},
                    estimator=name,
                    over=columns[over],
                    sizes=list(found),
                    values=list(found.values()),
                    theory=_theory(setting[0], check),
                )
                rates.append(rate)
    if not rates:
        known = dict.fromkeys(metric for cell in cells for name in cell.tallies for metric in cell.metrics(name))
        raise Missing(f"the run has no {check.metric or metric}; {suggest(check.metric or metric, known)}")
    return rates


def rate_table(rates: Iterable[Rate]) -> "pd.DataFrame":
    """As rates.csv: each slope with its 95% interval, after the keys that tell the rows apart."""
    import pandas as pd  # checking a study's `rate` need not wait for it

    rows = []
    for rate in rates:
        low, high = rate.slope.interval()
        fitted = {"slope": rate.slope.value, "slope_low": low, "slope_high": high}
        judged = {"theory": rate.theory, "verdict": None if rate.theory is None else rate.verdict}
        rows.append({**rate.setting, "estimator": rate.estimator, "against": rate.against, **fitted, **judged})
    return pd.DataFrame(rows)


def _swept_key(name: str, columns: Columns) -> str | None:
    """A key may be given in full, or as its column."""
    return next((key for key, column in columns.items() if name in (key, column) or key == f"problem.{name}"), None)


def _has_setting(cell: Cell, name: str) -> bool:
    return name in cell.problem_spec or hasattr(cell.problem, name)


def _check_sizes(cells: Sequence[CellResult], over: str, check: RateCheck) -> None:
    least = 3 if check.log_factor else 0  # below e, n / log n falls as n grows
    for cell in cells:
        size = cell.cell.values.get(over)
        if not isinstance(size, int | float) or size <= 0 or size < least:
            expected = "at least 3, for a log factor" if check.log_factor else "above 0"
            raise Missing(f"{argument('over', check.over)}: each value must be a number {expected}, unlike {size!r}")


def _grouped(cells: Sequence[CellResult], keys: Sequence[str]) -> dict[tuple[Any, ...], list[CellResult]]:
    groups: dict[tuple[Any, ...], list[CellResult]] = {}
    for cell in cells:
        values = (cell.cell.values.get(key) for key in keys)
        labels = tuple(str(each) if isinstance(each, dict | list) else each for each in values)
        groups.setdefault(labels, []).append(cell)
    return groups


def _follows(cells: Sequence[CellResult], key: str, over: str) -> bool:
    """Whether a key changes along with the size, as a bandwidth may. Then it tells no settings apart."""
    has_one_size_a_value = all(len(_grouped(group, [over])) == 1 for group in _grouped(cells, [key]).values())
    return has_one_size_a_value and len(_grouped(cells, [over])) > 1


def _worst(members: Sequence[CellResult], estimator: str, metric: str) -> Measured | None:
    """The largest mean. It is NaN if a member has no result, which may hide the worst, and None if none has one."""
    means = []
    for member in members:
        try:
            means.append(member.mean(estimator, metric))
        except Missing:
            continue
    if len(means) < len(members):
        return Measured.exact(float("nan")) if means else None
    return means[0] if len(means) == 1 else held_out_max(means)


def _theory(cell: CellResult, check: RateCheck) -> float | None:
    slope = cell[check.theory] if isinstance(check.theory, str) else check.theory
    if not isinstance(slope, int | float | None):
        raise Missing(f"{argument('theory', check.theory)}: must be a slope, or name one, but it is {slope!r}")
    return None if slope is None else float(slope)
