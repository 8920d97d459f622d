"""What survives a wrong working model. A bias counts as negligible up to a fifth of the RMSE."""

from functools import partial

import numpy as np
import pandas as pd
from ate_looks import BIAS_AXIS, LOOKS
from ate_sources import reading_of
from matplotlib.figure import Figure

from sim.report import (
    OURS,
    CellResult,
    Measured,
    Missing,
    Plot,
    Report,
    Run,
    Verdict,
    at_least,
    between,
    every,
    jackknife,
    label,
    plain,
    some,
)

report = Report(
    "Borrowing when the models are wrong",
    "Which wrong assumptions do the estimators survive, and how much does Lasso depend on its penalty?",
    axes=("case",),
    looks=LOOKS,
    design="The authors' estimators, with a wrong outcome model, a wrong propensity, shifted covariates or heavy "
    "tails. The history is unbiased in those scenarios. A bias counts as negligible up to a fifth of the root mean "
    "squared error (RMSE). A reweighted estimator weights the history's rows by the density ratio of the covariates.",
    source=OURS,
)
NEGLIGIBLE = 0.2


def scenarios(run: Run) -> dict[str, CellResult]:
    """Each scenario's one cell."""
    groups = {name: group.cells for name, group in run.by("case").items() if name != "penalty"}
    if not groups or any(len(cells) > 1 for cells in groups.values()):
        raise Missing("each scenario needs exactly one cell")
    return {name: cell for name, (cell,) in groups.items()}


def main_estimators(run: Run) -> list[str]:
    """Those that the claims on bias are about, and their variants."""
    return [name for name in run.estimators if name not in ("lasso", "nonpessi", "spe")]


def standardised_bias(cell: CellResult, name: str) -> Measured:
    """Bias over RMSE."""
    return cell.mean(name, "bias") / jackknife(np.sqrt, cell.mean(name, "mse"))


@report.figure("scenarios", "Any bias comes from the wrong models. Within the grey band it is negligible.")
def scenario_figure(run: Run) -> Figure:
    """Bias above and MSE below. Variants have hollow markers."""
    cells = scenarios(run)
    plot = Plot(panels=2, columns=1, sharex=True, height=2.3)
    shown = main_estimators(run)
    for place, name in enumerate(shown):
        offset = (place + 0.5) / len(shown) - 0.5  # side by side within a scenario
        x = np.arange(len(cells)) + 0.7 * offset
        look = {"linestyle": "none", "markersize": 5} | ({"markerfacecolor": "white"} if "_" in name else {})
        plot.curve(plot.axes[0], name, x, [standardised_bias(cell, name) for cell in cells.values()], **look)
        plot.curve(
            plot.axes[1], name, x, [cell.mean(name, "mse") / cell.mean("edo", "mse") for cell in cells.values()], **look
        )
    plot.axes[0].axhspan(-NEGLIGIBLE, NEGLIGIBLE, color="black", alpha=0.06, lw=0)
    plot.axes[0].set_ylabel("bias / RMSE")
    plot.axes[1].set_ylabel("MSE / EDO's MSE")
    plot.axes[1].set_xticks(range(len(cells)), [plain(name).replace(" ", "\n", 2) for name in cells])
    plot.log(plot.axes[1], "y")
    return plot.finish()


def penalties(run: Run) -> dict[float, list[CellResult]]:
    """Each of Lasso's penalties, and its cells in order of bias."""
    return {
        penalty: group.along("shift_sd", least=2) for penalty, group in run.where(case="penalty").by("penalty").items()
    }


@report.figure("penalty", "Lasso at several penalties λ, with Pessi for comparison. The authors' code uses λ = 0.8.")
def penalty_figure(run: Run) -> Figure:
    """MSE over EDO's against the bias. Pessi is the same at every penalty, so it is drawn once."""
    plot = Plot(height=3.2)
    groups = penalties(run)
    curves = [("pessi", "pessi", next(iter(groups.values())))]
    curves += [(f"λ = {penalty:g}", "lasso", cells) for penalty, cells in groups.items()]
    for title, name, cells in curves:
        ratios = [cell.mean(name, "mse") / cell.mean("edo", "mse") for cell in cells]
        plot.curve(plot.axes[0], title, [cell["shift_sd"] for cell in cells], ratios)
    plot.log(plot.axes[0], "y")
    return plot.finish(BIAS_AXIS, "MSE / EDO's MSE")


@report.table("bias", "Bias over RMSE.")
def bias_table(run: Run) -> pd.DataFrame:
    """A row for each scenario."""
    shown = [name for name in run.estimators if name not in ("lasso", "nonpessi")]
    return pd.DataFrame(
        {"scenario": title} | {name: standardised_bias(cell, name) for name in shown}
        for title, cell in scenarios(run).items()
    )


def unbiased(run: Run, cases: tuple[str, ...], names: tuple[str, ...]) -> Verdict:
    """Whether each estimator's bias is negligible in each case."""
    return every(
        between(
            f"in the scenario “{case}”, the ratio of bias to RMSE for {label(name)}",
            standardised_bias(cell, name),
            -NEGLIGIBLE,
            NEGLIGIBLE,
        )
        for case in cases
        for cell in run.where(case=case).cells
        for name in names
    )


ONE_WRONG_MODEL = ("wrong outcome model", "wrong propensity")
SHIFTED = ("covariate shift", "shift and wrong outcome")
report.claim(
    "Double robustness: EDO and Pessi survive a wrong outcome model or a wrong propensity",
    reading_of("the slides, which call EDO doubly robust"),
)(partial(unbiased, cases=ONE_WRONG_MODEL, names=("edo", "pessi")))
report.claim("With the density ratio, the history's estimate survives covariate shift and a wrong outcome model")(
    partial(unbiased, cases=SHIFTED, names=("history_reweighted",))
)
report.claim(
    "Without reweighting, as in the authors' code, the history's estimate survives covariate shift and a wrong outcome "
    "model"
)(partial(unbiased, cases=SHIFTED, names=("history",)))
report.claim("Control: with both models wrong, EDO is biased")(
    lambda run: unbiased(run, ("both wrong",), ("edo",)).negated()
)


@report.claim("Lasso is sensitive to λ: each λ is at least 10% worse than another at some bias")
def sensitive(run: Run) -> Verdict:
    """For every penalty, some other must beat it at some bias."""
    if len(groups := penalties(run)) < 2:
        raise Missing("the run has one penalty")
    return every(
        some(
            at_least(
                f"at a bias of {cell['shift_sd']:g} sd, the ratio of the MSE at λ = {penalty:g} to that at {rival:g}",
                cell.mean("lasso", "mse") / other.mean("lasso", "mse"),
                1.1,
            )
            for rival, others in groups.items()
            for cell, other in zip(cells, others, strict=True)
        )
        for penalty, cells in groups.items()
    )
