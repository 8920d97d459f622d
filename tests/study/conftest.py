import pytest

PROBLEM = """
import os, random, signal, sys, time, warnings
from pathlib import Path
import numpy as np
import sim

class Normal:
    def sample(self, rng, size):
        return rng.normal(size=(size, 10)), 0.0

    def score(self, output, truth):
        return {"out": output, "mse": (output - truth) ** 2}

def mean(data):
    return data.mean(axis=1)
"""


@pytest.fixture
def study(write):
    """Write s.yaml, and mine.py with some more code. `out`, the headline metric, is an estimator's output itself."""

    def write_study(code="", *, problem="mine.Normal", settings="replications: 100\njobs: 1", **estimators):
        write("mine.py", PROBLEM + code)
        lines = "".join(f"  {name}: {{_target_: {target}}}\n" for name, target in estimators.items())
        return write("s.yaml", f"problem: {{_target_: {problem}}}\nestimators:\n{lines}{settings}\n")

    return write_study
