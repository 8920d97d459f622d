"""Timers, and a benchmark's result: a ratio to a baseline from the same run."""

import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from time import perf_counter, sleep

import psutil


@dataclass(frozen=True)
class Ratio:
    """A row of docs/performance.md. Its budget, `faster` or `within`, is for catching a slowdown."""

    work: str
    own: float
    against: str | None  # None if there is nothing to compare with, and `baseline` is only what the budget refers to
    baseline: float
    faster: float | None = None  # at least this many times as fast
    within: float | None = None  # or: at most this many times the baseline
    unit: str = "s"

    @property
    def budget(self):
        """The most that the work may take."""
        return self.baseline / self.faster if self.faster else self.baseline * (self.within or inf)

    def __str__(self):
        if self.against is None:
            return f"| {self.work} | {self.shown(self.own)} | | |"
        ratio = self.own / self.baseline
        is_speedup = ratio < 1 and self.within is None and self.unit == "s"
        result = f"{1 / ratio:.3g}× faster" if is_speedup else f"{ratio:.3g}× the baseline"
        return f"| {self.work} | {self.shown(self.own)} | {self.against}: {self.shown(self.baseline)} | {result} |"

    def shown(self, value):
        if self.unit != "s":
            return f"{value:,.0f} {self.unit}"
        return f"{value * 1e6:.3g} µs" if value < 1e-3 else f"{value * 1e3:.3g} ms" if value < 1 else f"{value:.3g} s"


def best(function, repeats=5, patience=4):
    """The shortest of several runs; a slow one is repeated less."""
    times = []
    while len(times) < repeats and sum(times) < patience:
        start = perf_counter()
        function()
        times.append(perf_counter() - start)
    return min(times)


def python(*words):
    subprocess.run([sys.executable, *map(str, words)], check=True, stdout=subprocess.DEVNULL)


def watched(*words):
    """Run `sim`: its seconds, and the peak memory of all its processes in MB."""
    return watched_python("-m", "sim", *words)


def watched_python(*words):
    start, peak = perf_counter(), 0
    process = psutil.Popen([sys.executable, *map(str, words)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
        sleep(0.1)
    assert process.returncode == 0
    return perf_counter() - start, peak / 1e6
