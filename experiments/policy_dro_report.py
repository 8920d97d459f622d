"""Section 2 of Fan et al. Nothing here is random: the worst targets solve linear programs."""

from math import inf, sqrt

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sim.policy.theory.dro import Example, distances
from sim.report import Plot, Report, Run, Verdict, at_least, at_most, between, both
from sim.report.looks import BLUE, GREEN, GREY
from sim.study.spec import build

report = Report(
    "Covariate shift against distributional robustness",
    "Does the robust objective (3) tie all policies where the worst-case SubOpt (2) tells them apart?",
)
ROUNDING = 1e-8


def example(run: Run) -> Example:
    built: Example = build(run.study.config["example"])
    return built


def objectives(run: Run) -> pd.DataFrame:
    own = example(run)
    rows = [(name, own.worst_subopt(policy)[0], own.robust_gap(policy)[0]) for name, policy in own.policies.items()]
    return pd.DataFrame(rows, columns=["policy", "objective (2)", "objective (3)"]).round(10)


report.table("objectives", "Both objectives, for five policies.")(objectives)


@report.figure("figure1", "Figure 1: each objective's worst target, for a policy that always takes arm 0.")
def figure1(run: Run) -> Figure:
    own, plot = example(run), Plot(2, 2, sharey=True, height=2.8)
    policy = own.policies["always arm 0"]
    worst = {"(3): the least reward": own.robust_gap(policy)[1], "(2): the most SubOpt": own.worst_subopt(policy)[1]}
    for axes, (title, target) in zip(plot.axes, worst.items(), strict=True):
        edges = np.linspace(0, 1, own.bins + 1)
        bars = axes.stairs(target / target.max(), edges, fill=True, color=GREY, alpha=0.3)
        plot.explain("worst target's density, scaled", bars)
        for arm, colour in enumerate((BLUE, GREEN)):
            plot.line(axes, f"reward of arm {arm}", own.centres, own.rewards[:, arm], color=colour)
        axes.set_title(f"objective {title}")
    return plot.finish("context x")


@report.claim("Objective (3) ties all policies")
def ties(run: Run) -> Verdict:
    own = example(run)
    # No policy is worse than the one that is wrong everywhere.
    return at_most(
        "objective (3) of the worst policy", round(own.robust_gap(own.policies["always wrong"])[0], 10), ROUNDING
    )


@report.claim("Objective (2) is 0 for the optimal policy alone")
def separates(run: Run) -> Verdict:
    values = objectives(run).set_index("policy")["objective (2)"]
    return both(
        at_most("optimal", values["optimal"], ROUNDING),
        at_least("the next best", values.drop("optimal").min(), ROUNDING),
    )


@report.claim("For P = U[0, 1] and Q = U[0, ½], the transfer exponent is 0, KL(P‖Q) = ∞ and W₂ = 1 / (2√3)")
def nested(run: Run) -> Verdict:
    exponent, divergence, wasserstein = distances(build(run.study.config["nested"]))
    exact = 1 / (2 * sqrt(3))
    return both(
        between("exponent", round(exponent, 6) + 0.0, -1e-3, 1e-3),
        at_least("1 if KL is infinite", float(divergence == inf), 1),
        between("W₂", wasserstein, exact - 1e-3, exact + 1e-3),
    )
