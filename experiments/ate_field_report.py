"""The field's ways to borrow, beside the paper's. An estimator that a user adds joins every figure and table."""

from collections.abc import Callable, Sequence

import pandas as pd
from ate_field_figures import Point, draw_frontier, draw_rows
from ate_looks import BIAS_AXIS, LOOKS
from matplotlib.figure import Figure

from sim.report import (
    OURS,
    CellResult,
    Measured,
    Missing,
    Plot,
    Report,
    Run,
    Source,
    Verdict,
    at_least,
    at_most,
    both,
    every,
    label,
)
from sim.report.looks import BLACK

report = Report(
    "Other ways to borrow: tests, priors and learned models",
    "What does each way to borrow gain from a good history, what does it lose to a biased one, and is its test valid?",
    axes=(
        "case",
        "_target_",
        "n",
        "history_ratio",
        "effect",
        "shift_sd",
        "shift",
        "shape",
        "biased_share",
        "covariate_shift",
    ),
    looks=LOOKS,
    design="The baselines are the field's usual methods: a test before pooling, a soft threshold, and Bayesian priors "
    "from the history, among them the meta-analytic predictive (MAP) and the self-adapting mixture (SAM). Prognostic "
    "adjustment uses the history only to learn an outcome model. Local Pessi lets the weight depend on the "
    "covariates. We run them on the authors' design, on biases that vary with a covariate, and on the curved outcome "
    "of Karlsson et al. (2024).",
    source=OURS,
)
AFTER_WU = Source("our reconstruction of the method of Wu et al. (2025), which is not a test of theirs", "own")
FAMILIES = {
    "Rules that aim at the MSE,\nwith calibrated intervals": ("pessi", "capped", "nonpessi", "minimax"),
    "Thresholds and local weights,\nwith Wald's intervals": ("pretest", "soft_threshold", "local_pessi"),
    "Priors, with\ncredible intervals": ("power_prior", "commensurate", "robust_map", "sam"),
}
CUSTOMARY = ("pretest", "soft_threshold", "power_prior", "power_prior_fixed", "commensurate", "robust_map", "sam")
CALIBRATED = ("lasso", "nonpessi", "pessi", "capped", "minimax", "prognostic_pessi")
SHAPES = {
    "linear": "in proportion to the covariate",
    "sign": "with the sign of the covariate",
    "cosine": "as a cosine of the covariate",
    "piecewise": "where the covariate is positive",
    "quadratic": "as the covariate's square",
    "absolute": "as the covariate's size",
    "constant": "by a constant",
}
CHANGING_SIGN = ("linear", "sign", "cosine")
STILL_RISING = 1.2  # a loss that grows by this factor between the two largest biases has no peak in sight


def constant(run: Run) -> list[CellResult]:
    """The cells of the paper's design, from the least bias to the largest."""
    return run.where(case="constant bias").along("shift_sd")


def unbiased(run: Run) -> CellResult:
    """The one among them without bias."""
    return run.where(case="constant bias", shift_sd=0).cells[0]


def over_edo(cell: CellResult, name: str, metric: str = "mse") -> Measured:
    """An estimator's result over that of the experiment alone."""
    return cell.mean(name, metric) / cell.mean("edo", metric)


def type_one_error(cell: CellResult, name: str) -> Measured:
    """How often the interval excludes the true effect. Where that is 0, this is how often the test rejects."""
    return 1 - cell.mean(name, "coverage")


def worst(cells: Sequence[CellResult], name: str, value: Callable[[CellResult, str], Measured]) -> Measured:
    """The largest value over the cells."""
    return max((value(cell, name) for cell in cells), key=float)


def with_intervals(run: Run) -> list[str]:
    """The estimators that give an interval."""
    return [name for name in run.estimators if "coverage" in run.cells[0].metrics(name)]


def place(cell: CellResult) -> str:
    """A cell in words."""
    if cell["case"] == "curved outcome":
        history = f"biased by {cell['shift']:g}" if cell["shift"] else "unbiased"
        if cell["covariate_shift"]:
            history += ", with shifted covariates"
        return f"with {cell['n']} rows and a history that is {history}"
    if cell["case"] == "uneven bias":
        rows = "the history" if cell["biased_share"] == 1 else f"{cell['biased_share']:.0%} of the history"
        return f"with {cell['n']} rows and {rows} biased {SHAPES[cell['shape']]}"
    return f"at a bias of {cell['shift_sd']:g} sd"


@report.figure(
    "frontier",
    "On the paper's design, what each method saves of EDO's MSE if the history is unbiased, against the most that it "
    "adds at any of the biases. Lower right is better. The line is the best that a weight rule does in large samples, "
    "which Capped attains. Bars are 95% Monte-Carlo intervals. An arrow marks a loss that is still rising at the "
    "largest bias, and a loss below 0.3% is drawn on the axis.",
)
def frontier(run: Run) -> Figure:
    """Gain against loss."""
    cells = constant(run)
    if len(cells) < 2:
        raise Missing("the run has a single bias")
    points = []
    for name in run.estimators:
        before_last, last = (over_edo(cell, name).value - 1 for cell in cells[-2:])
        loss = worst(cells, name, over_edo) - 1
        rising = last == loss.value and last > STILL_RISING * before_last
        points.append(Point(name=name, gain=1 - over_edo(unbiased(run), name).value, loss=loss, rising=rising))
    truth = cells[0].problem.truth
    return draw_frontier([point for point in points if point.name != "edo"], truth)


@report.figure(
    "bias",
    "The same design as the bias grows. Above: the MSE over EDO's. Below: how often the test at 5% rejects a true "
    "hypothesis. The table has the methods that are not drawn.",
)
def against_bias(run: Run) -> Figure:
    """A column for each family of methods."""
    cells = constant(run)
    families = FAMILIES | {"Added to the study": tuple(name for name in run.estimators if name not in LOOKS)}
    families = {title: names for title, names in families.items() if set(names) & set(run.estimators)}
    plot = Plot(2 * len(families), columns=len(families), sharex=True, sharey="row", height=2.2)
    biases = [cell["shift_sd"] for cell in cells]
    for column, (title, names) in enumerate(families.items()):
        above, below = plot.axes[column :: len(families)]
        for name in (name for name in names if name in run.estimators):
            plot.curve(above, name, biases, [over_edo(cell, name) for cell in cells])
            if name in with_intervals(run):
                plot.curve(below, name, biases, [type_one_error(cell, name) for cell in cells])
        above.set_title(title)
        above.axhline(1, color=BLACK, linewidth=0.8)
        below.axhline(0.05, color=BLACK, linewidth=0.8)
    plot.axes[0].set_ylabel("MSE over EDO's")
    plot.axes[len(families)].set_ylabel("type-I error")
    return plot.finish(f"history's {BIAS_AXIS}")


@report.figure(
    "designs",
    "The MSE over EDO's on other designs, with a dot for each setting. A bias that changes sign averages out, so "
    "rules that pool freely win. Where the outcome is curved, only a model learned from the history gains much.",
)
def designs(run: Run) -> Figure:
    """A row for each estimator, and a panel for each kind of design."""
    uneven = [cell for cell in run.cells if cell["case"] == "uneven bias"]
    groups = {
        "The bias changes sign\nwith the covariate": [cell for cell in uneven if cell["shape"] in CHANGING_SIGN],
        "The bias varies,\nbut has one sign": [cell for cell in uneven if cell["shape"] not in CHANGING_SIGN],
        "The outcome is curved\n(Karlsson et al.'s design)": [c for c in run.cells if c["case"] == "curved outcome"],
    }
    names = [name for name in run.estimators if name != "edo"]
    panels = {
        title: {name: [over_edo(cell, name).value for cell in cells] for name in names}
        for title, cells in groups.items()
        if cells
    }
    if not panels:
        raise Missing("the run has only the paper's design")
    return draw_rows(panels, "MSE over EDO's")


@report.table(
    "headline",
    "The paper's design. MSE and width are over EDO's. The worst is over all the biases, and coverage is 1 less the "
    "type-I error. Power is against an effect of 1, with an unbiased history.",
)
def headline(run: Run) -> pd.DataFrame:
    """A row for each estimator."""
    cells = constant(run)
    with_effect = [cell for cell in run.cells if cell["case"] == "power"]
    rows = []
    for name in run.estimators:
        row = {
            "Method": label(name),
            "MSE without bias": over_edo(unbiased(run), name),
            "Worst MSE": worst(cells, name, over_edo),
        }
        if name in with_intervals(run):
            row["Width without bias"] = over_edo(unbiased(run), name, "width")
            row["Coverage without bias"] = unbiased(run).mean(name, "coverage")
            row["Worst type-I error"] = worst(cells, name, type_one_error)
            if with_effect:
                row["Power"] = with_effect[0].mean(name, "rejection")
        rows.append(row)
    return pd.DataFrame(rows)


@report.claim("Every baseline gains more than Pessi from an unbiased history, and loses more to a biased one")
def no_free_gain(run: Run) -> Verdict:
    """Both are differences of MSEs, as shares of EDO's."""
    cells = constant(run)
    return every(
        both(
            at_least(
                f"As a share of EDO's MSE, the extra gain of “{label(name)}”",
                over_edo(unbiased(run), "pessi") - over_edo(unbiased(run), name),
                0,
            ),
            at_least("its extra loss", worst(cells, name, over_edo) - worst(cells, "pessi", over_edo), 0),
        )
        for name in CUSTOMARY
    )


@report.claim("With its customary interval, every baseline's type-I error passes 6% at some bias")
def customary_tests(run: Run) -> Verdict:
    """On the paper's design."""
    return every(
        at_least(
            f"the worst type-I error of “{label(name)}”", worst(constant(run), name, type_one_error), 0.06, percent=True
        )
        for name in CUSTOMARY
    )


@report.claim("With a calibrated interval, the type-I error is at most 6.5% in every design")
def calibrated_tests(run: Run) -> Verdict:
    """That includes biases that vary, which the calibration does not assume."""
    return every(
        at_most(f"{place(cell)}, {label(name)}'s type-I error", type_one_error(cell, name), 0.065, percent=True)
        for cell in run.cells
        for name in CALIBRATED
    )


@report.claim("On Karlsson et al.'s design, prognostic adjustment has at most 0.2 of EDO's MSE and half its width")
def prognostic_gains(run: Run) -> Verdict:
    """At every bias."""
    return every(
        both(
            at_most(f"{place(cell)}, the ratio of its MSE to EDO's", over_edo(cell, "prognostic"), 0.2),
            at_most("the ratio of their widths", over_edo(cell, "prognostic", "width"), 0.5),
        )
        for cell in run.where(case="curved outcome").cells
    )


@report.claim("On that design, its interval covers at least 94% at every bias")
def prognostic_covers(run: Run) -> Verdict:
    """Also where the history's covariates are shifted."""
    return every(
        at_least(f"{place(cell)}, its coverage", cell.mean("prognostic", "coverage"), 0.94, percent=True)
        for cell in run.where(case="curved outcome").cells
    )


@report.claim("On the paper's linear design, prognostic adjustment adds at most 3% to EDO's MSE")
def prognostic_costs_little(run: Run) -> Verdict:
    """There it has nothing to learn."""
    return every(
        at_most(f"{place(cell)}, the ratio of its MSE to EDO's", over_edo(cell, "prognostic"), 1.03)
        for cell in constant(run)
    )


@report.claim("Where the bias changes sign, local weights gain twice what Pessi gains over EDO", AFTER_WU)
def local_gains(run: Run) -> Verdict:
    """Gains are shares of EDO's MSE."""
    return every(
        at_least(
            f"{place(cell)}, the ratio of Local Pessi's gain to Pessi's",
            (1 - over_edo(cell, "local_pessi")) / (1 - over_edo(cell, "pessi")),
            2,
        )
        for cell in run.where(case="uneven bias").cells
        if cell["shape"] in CHANGING_SIGN
    )


@report.claim("With each half's weights chosen on the other, the type-I error is at most 6.5%", AFTER_WU)
def local_test(run: Run) -> Verdict:
    """In every design."""
    return every(
        at_most(f"{place(cell)}, Local Pessi's type-I error", type_one_error(cell, "local_pessi"), 0.065, percent=True)
        for cell in run.cells
    )
