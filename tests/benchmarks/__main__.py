"""`make bench` runs every group; `make bench ONLY="policy ate"` runs some."""

import sys
from contextlib import chdir
from importlib import import_module
from tempfile import TemporaryDirectory

from tests.support import ROOT

GROUPS = (
    "policy",
    "rates",
    "ate",
    "starting",
    "engine",
    "functions",
    "results",
    "formats",
    "commands",
    "advice",
    "reproduce",
)

sys.path.insert(0, str(ROOT))
print("| Work | Measured | Baseline | Ratio |\n|:--|--:|:--|--:|")
over_budget = []
for group in sys.argv[1:] or GROUPS:
    with TemporaryDirectory() as folder, chdir(folder):
        for ratio in import_module(f"tests.benchmarks.{group}").ratios():
            print(ratio, flush=True)
            if ratio.own > ratio.budget:
                over_budget.append(ratio)
for ratio in over_budget:
    print(f"\nOver its budget of {ratio.shown(ratio.budget)}: {ratio.work}")
