"""NW-LCB on fixed instances, which are easier than the worst case that Theorem 1 describes."""

from math import inf

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from policy_looks import LOOKS

from sim.policy.generators.family import minimax_slope
from sim.policy.generators.shifts import least_ratio
from sim.report import OURS, Measured, Missing, Plot, Report, Run, Verdict, at_least, at_most, every, plain, said
from sim.report.looks import BLACK, BLUE, GREEN
from sim.report.rates import slope_against

report = Report(
    "NW-LCB on rewards that are not the worst case",
    "How fast does NW-LCB learn one fixed reward function under each kind of shift?",
    axes=("reward", "beta", "shift", "n"),
    looks=LOOKS,
    design="Two reward functions stay the same as the log grows. The target is the source itself, a part of it "
    "(nested), a population that the source covers thinly (polynomial), or one that reaches outside it.",
    source=OURS,
)


def instances(run: Run) -> dict[str, Run]:
    """The run's parts for each reward function, by their titles."""
    groups = {}
    for (reward, _), part in run.by("reward", "beta").items():
        name = reward if isinstance(reward, str) else type(reward).__name__
        groups[f"{name}, β = {part.cells[0].problem.constants.beta:g}"] = part
    return groups


def slope(run: Run) -> Measured:
    """The slope of NW-LCB's log SubOpt in log n."""
    cells = run.along("n", least=2)
    return slope_against([cell["n"] for cell in cells], [cell.mean("nwlcb", "subopt") for cell in cells])


def worst_case_slope(run: Run) -> float:
    """The theorem's slope for this run's shift and smoothness."""
    problem = run.cells[0].problem
    if not hasattr(problem.shift, "exponent"):
        raise Missing("the shift states no exponent")
    return minimax_slope(problem.dim, problem.shift.exponent, problem.constants.beta) + 0.0  # not −0


@report.figure("subopt", "NW-LCB's SubOpt under each shift.")
def subopt(run: Run) -> Figure:
    """SubOpt against n, with a panel for each reward function."""
    groups = instances(run)
    plot = Plot(len(groups), 2, height=3)
    for axes, (title, instance) in zip(plot.axes, groups.items(), strict=True):
        for shift, part in instance.by("shift").items():
            cells = part.along("n", least=2)
            losses = [cell.mean("nwlcb", "subopt") for cell in cells]
            plot.curve(axes, f"shift: {shift}", [cell["n"] for cell in cells], losses)
        roughness = "Rough" if instance.cells[0].problem.constants.beta < 1 else "Smooth"
        axes.set_title(plain(f"{roughness} rewards ({title})"))
        plot.log(axes)
    return plot.finish("logged rows n", "SubOpt")


@report.figure(
    "ball_ratios",
    "The least P(B) / Q(B) over balls centred in the target's support. Its slope is the transfer exponent.",
)
def ball_ratios(run: Run) -> Figure:
    """A curve for each shift that states its masses."""
    plot, radii = Plot(height=3), np.geomspace(0.004, 1, 25)
    for name, part in run.by("shift").items():
        problem = part.cells[0].problem
        if hasattr(problem.shift, "source_mass"):
            ratios = np.array([least_ratio(problem.shift, problem.dim, radius) for radius in radii])
            plot.line(plot.axes[0], f"shift: {name}", radii[ratios > 0], ratios[ratios > 0], markevery=3)
    plot.log(plot.axes[0])
    return plot.finish("radius h (a curve ends where some ball has no source mass)", "least P(B) / Q(B)")


@report.figure("one_fit", "One replication under the polynomial shift. Where rows are scarce, balls and bands widen.")
def one_fit(run: Run) -> Figure:
    """The first replication at the middle n: its bounds, and its bandwidths."""
    first_instance, *_ = instances(run.where(shift="polynomial", dim=1)).values()
    cells = first_instance.along("n")
    block = run.replay(cells[len(cells) // 2])
    order = np.argsort(block.data.targets[0, :, 0])
    x = block.data.targets[0, order, 0]
    fit = block.data.fit(block.data.constants)
    plot = Plot(2, 2, height=3)
    bands, bandwidths = plot.axes
    for arm, colour in zip(range(block.data.arms), (BLUE, GREEN), strict=False):
        plot.line(bands, f"arm {arm}", x, fit.estimate[0, order, arm], fit.width[0, order, arm], color=colour)
        plot.line(bands, "true mean", x, block.truth[0, order, arm], color=BLACK, linestyle="--", linewidth=1)
        plot.line(bandwidths, f"arm {arm}", x, fit.bandwidth[0, order, arm], color=colour)
    bands.set_title(f"Estimates and bounds from {block.data.rewards.shape[1]:,} rows")
    bandwidths.set(title="The radius that each estimate averages over", ylim=(0, None))
    return plot.finish("context x")


@report.table("slopes", "The slope of log SubOpt in log n, beside the theorem's worst case.")
def slopes(run: Run) -> pd.DataFrame:
    """A row for each reward function and shift."""
    return pd.DataFrame(
        {"reward": title, "shift": str(shift), "slope": slope(part), "worst case": worst_case_slope(part)}
        for title, instance in instances(run).items()
        for shift, part in instance.by("shift").items()
    )


@report.claim("Fixed instances converge faster than the worst-case rate")
def faster(run: Run) -> Verdict:
    """Check every shift with a finite exponent."""
    return every(
        at_most(f"for the rewards “{title}” and the shift “{shift}”, the slope", slope(part), worst_case_slope(part))
        for title, instance in instances(run).items()
        for shift, part in instance.by("shift").items()
        if getattr(part.cells[0].problem.shift, "exponent", inf) < inf
    )


@report.claim("A nested target costs no rate: it is learned at least at the rate of no shift, α = 0")
def nested(run: Run) -> Verdict:
    """Hold the nested shift to the theorem's slope without a shift."""
    unshifted = instances(run.where(shift="none"))
    return every(
        at_most(f"for the rewards “{title}”, the slope", slope(part), worst_case_slope(unshifted[title])).noting(
            f"without a shift it is {said(slope(unshifted[title]))}"
        )
        for title, part in instances(run.where(shift="nested")).items()
    )


@report.claim("A target outside the source's support cannot be learned: SubOpt's slope is no steeper than −0.05")
def outside(run: Run) -> Verdict:
    """Check that SubOpt stays level for every reward function."""
    return every(
        at_least(f"for the rewards “{title}”, the slope", slope(part), -0.05)
        for title, part in instances(run.where(shift="outside")).items()
    )
