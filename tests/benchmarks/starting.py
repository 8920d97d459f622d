"""Commands so short that starting Python and importing libraries is most of their time."""

from itertools import count

from tests.benchmarks.timing import Ratio, best, python

# The least that a program could do, and still read a Hydra config and write a table and a figure.
BARE_PROGRAM = """
import hydra, matplotlib, pandas
from matplotlib.figure import Figure

pandas.DataFrame({"n": [10, 20, 40]}).to_csv("bare.csv")
matplotlib.rcParams["pdf.fonttype"] = 42
figure = Figure(layout="constrained")
figure.subplots().plot([10, 20, 40])
figure.savefig("bare.png")
figure.savefig("bare.pdf")
"""


def command(*words):
    return best(lambda: python("-m", "sim", *words))


def ratios():
    pandas = "`import pandas`", best(lambda: python("-c", "import pandas"))
    for word in ("--help", "list"):
        yield Ratio(f"`sim {word}`", command(word), *pandas, faster=1)

    python("-m", "sim", "new", "mine")
    empty_folders = count()
    first = best(lambda: python("-m", "sim", "run", "mine.yaml", "--out", next(empty_folders)), patience=10)
    yield Ratio("`sim run` of the study that `sim new` writes", first, *pandas, within=3)
    yield Ratio("The same", first, "a script that only draws", best(lambda: python("-c", BARE_PROGRAM), patience=10))
    yield Ratio("The same again, with nothing changed", command("run", "mine.yaml", "--out", 0), *pandas, within=3)

    python("-m", "sim", "run", "ate_mse")
    yield Ratio("`sim run ate_mse` again, with nothing changed", command("run", "ate_mse"), *pandas, within=3)
