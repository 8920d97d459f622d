"""Section 2 of Fan et al. Nothing here is random: the worst targets solve linear programs."""

from math import inf, sqrt

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sim.policy.theory.dro import Example, distances
from sim.report import Plot, Report, Run, Source, Verdict, at_least, at_most, between, both
from sim.report.looks import BLUE, GREEN, GREY
from sim.study.spec import build

report = Report(
    "Example 1: why not guard against the worst population?",
    "The paper's objective (2) is the largest SubOpt over the possible targets. The usual robust objective (3) "
    "compares policies by their least mean reward. Does (3) tie all policies where (2) tells them apart?",
    design="Two arms, of which neither pays anything on one interval of contexts. Each worst target solves a linear "
    "program.",
    source="Example 1",
)
ROUNDING, DIGITS = 1e-8, 10  # what the solver's error is below, and the digits that hide it
BINNING = 1e-3  # what the error of measuring a distance on bins is below


def example(run: Run) -> Example:
    """The example that the study's config describes."""
    built: Example = build(run.study.config["example"])
    return built


def objectives(run: Run) -> pd.DataFrame:
    """Both objectives, for each policy."""
    setting = example(run)
    return pd.DataFrame(
        {
            "policy": name,
            "objective (2)": setting.worst_subopt(policy).value,
            "objective (3)": setting.robust_gap(policy).value,
        }
        for name, policy in setting.policies.items()
    ).round(DIGITS)


report.table("objectives", "Both objectives, for five policies.")(objectives)


@report.figure(
    "figure1",
    "Each objective's worst target, for a policy that always takes arm 0. That of (3) sits where no action matters.",
    "the paper's Figure 1, with our rewards",
)
def figure1(run: Run) -> Figure:
    """The two arms' rewards, over each objective's worst target."""
    setting = example(run)
    plot = Plot(2, 2, sharey=True, height=2.8)
    policy = setting.policies["always arm 0"]
    worst = {
        "Objective (3) seeks the least reward": setting.robust_gap(policy).target,
        "Objective (2) seeks the most SubOpt": setting.worst_subopt(policy).target,
    }
    for axes, (title, target) in zip(plot.axes, worst.items(), strict=True):
        edges = np.linspace(0, 1, setting.bins + 1)
        bars = axes.stairs(target / target.max(), edges, fill=True, color=GREY, alpha=0.3)
        plot.explain("worst target's density, scaled", bars)
        for arm, colour in enumerate((BLUE, GREEN)):
            plot.line(axes, f"reward of arm {arm}", setting.centres, setting.rewards[:, arm], color=colour)
        axes.set_title(title)
    return plot.finish("context x")


@report.claim("Objective (3) ties all policies")
def ties(run: Run) -> Verdict:
    """Check that even the worst policy has no gap."""
    setting = example(run)
    # No policy is worse than the one that is wrong everywhere.
    gap = setting.robust_gap(setting.policies["always wrong"]).value
    return at_most("for the policy that is always wrong, objective (3)", round(gap, DIGITS), ROUNDING)


@report.claim("Objective (2) is 0 for the optimal policy alone", Source("our reading of Figure 1", "reading"))
def separates(run: Run) -> Verdict:
    """Compare the optimal policy with the best of the others."""
    values = objectives(run).set_index("policy")["objective (2)"]
    return both(
        at_most("for the optimal policy it", values["optimal"], ROUNDING),
        at_least("for the next best it", values.drop("optimal").min(), ROUNDING),
    )


@report.claim(
    "For P = U[0, 1] and Q = U[0, ½], the transfer exponent is 0, KL(P‖Q) = ∞ and W₂ = 1 / (2√3)", "Section 2"
)
def nested(run: Run) -> Verdict:
    """Compare the three distances with their closed forms."""
    found = distances(build(run.study.config["nested"]))
    exact = 1 / (2 * sqrt(3))
    if found.divergence == inf:
        divergence = Verdict("holds", "KL is infinite.")
    else:
        divergence = Verdict("fails", f"KL is {found.divergence:.3g}, which is finite")
    return both(
        between("the exponent", abs(round(found.exponent, 6)), -BINNING, BINNING),
        divergence,
        between("W₂", found.wasserstein, exact - BINNING, exact + BINNING),
    )
