"""The worst case that Theorem 1 bounds, with its floor and its ceiling, for the reports that share them."""

from dataclasses import dataclass, replace
from functools import cached_property

from sim.policy import CellFamily
from sim.policy.theory.floor import bayes_floor
from sim.report import Measured, Missing, Run
from sim.report.rates import Rate, RateCheck, WorstCase, fit_rates

_THEOREM = RateCheck(
    over="problem.n",
    metric="subopt",
    theory="problem.minimax_slope",
    worst_over=("member", "cells", "rows", "gap"),
    log_factor=True,
    least_range=64,
)
_SYMBOLS = {"dim": "d", "alpha": "α", "beta": "β", "zeta": "ζ", "sigma": "σ"}


def worst_subopt(run: Run, estimator: str, member: str = "cells") -> WorstCase:
    """An estimator's worst SubOpt at each n, over the swept key `member`."""
    return WorstCase.of(run, estimator, metric="subopt", size="n", member=member)


@dataclass(frozen=True)
class Setting:
    """The part of a run on the hard family that has one dimension, shift, smoothness, coverage and noise."""

    run: Run
    name: str

    @property
    def family(self) -> CellFamily:
        """One of its members."""
        problem: CellFamily = self.run.cells[0].problem
        return problem

    @property
    def title(self) -> str:
        """For a panel: the setting in words, over its symbols."""
        family = self.family
        dimensions = "1 dimension" if family.dim == 1 else f"{family.dim} dimensions"
        strength = "mild" if family.alpha <= 1 else "strong"
        shift = f"{strength} shift" if family.alpha else "no shift"
        rewards = ", rough rewards" if family.beta < 1 else ""
        return f"{dimensions}, {shift}{rewards}\n({self.name})"

    @cached_property
    def rates(self) -> dict[str, Rate]:
        """Each estimator's worst case, then NW-LCB's ceiling and the Bayes floor."""
        rates = _worst_cases(self.run, "subopt")
        if "nwlcb" in rates:
            rates["ceiling"] = replace(_worst_cases(self.run, "ceiling")["nwlcb"], estimator="ceiling")
        sizes = sorted(self.run.by("n"))
        floors = [Measured.exact(bayes_floor(replace(self.family, n=n, cells=1)).risk) for n in sizes]
        model = next(iter(rates.values()))
        in_n = replace(model.check, log_factor=False)
        return rates | {"floor": replace(model, estimator="floor", check=in_n, sizes=sizes, values=floors)}

    def by_member(self) -> dict[str, dict[str, Rate]]:
        """Each estimator's worst case within each kind of member."""
        return {member: _worst_cases(part, "subopt") for member, part in self.run.by("member").items()}

    def trusted(self, name: str) -> Rate:
        """One of the `rates`, unless its worst member is the finest, so that a worse one may lie beyond."""
        if name not in self.rates:
            raise Missing(f"the run has no {name}")
        for n, members in self.run.by("n").items() if name in self.run.estimators else ():
            worst = max(members.cells, key=lambda cell: cell.mean(name, "subopt").value)
            finest = max(cell["cells"] for cell in members.where(member=worst["member"]).cells)
            if worst["member"] == "rare" and worst["cells"] == finest:
                raise Missing(f"At {self.name} and n = {n:,}, the worst case of {name} is on the finest grid of cells")
        return self.rates[name]

    def ratios(self, name: str, other: str) -> dict[float, Measured]:
        """One trusted worst case over another, at each n."""
        return _ratios(self.trusted(name), self.trusted(other))

    def over_floor(self, rate: Rate) -> dict[float, Measured]:
        """Any curve of this setting over the floor, at each n."""
        return _ratios(rate, self.rates["floor"])


def settings(run: Run) -> list[Setting]:
    """Split a run into its settings. Their names mention ζ and σ only where the rest would be alike."""
    named = ["dim", "alpha", "beta"]
    for key in ("zeta", "sigma"):
        if len(run.by(*named, "arms", key)) > len(run.by(*named, "arms")):
            named.append(key)
    found = []
    for part in run.by(*_SYMBOLS, "arms").values():
        cell = part.cells[0]
        words = [f"{_SYMBOLS[key]} = {cell[key]:g}" for key in named]
        if cell["arms"] > 2:
            words.append(f"{cell['arms']} arms")
        found.append(Setting(part, ", ".join(words)))
    return found


def _worst_cases(run: Run, metric: str) -> dict[str, Rate]:
    """By estimator. The study's key `rate`, if it has one, may change the tolerance."""
    given = run.study.config.get("rate")
    check = replace(RateCheck(**given) if given else _THEOREM, metric=metric)
    return {rate.estimator: rate for rate in fit_rates(run.cells, run.study.columns, check, metric)}


def _ratios(upper: Rate, lower: Rate) -> dict[float, Measured]:
    below = dict(zip(lower.sizes, lower.values, strict=True))
    return {n: value / below[n] for n, value in zip(upper.sizes, upper.values, strict=True) if n in below}
