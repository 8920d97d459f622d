"""Timers, and a benchmark's result: a ratio to a baseline from the same run."""

import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from time import perf_counter, sleep

import psutil


@dataclass(frozen=True)
class Ratio:
    work: str
    own: float
    against: str
    baseline: float
    faster: float | None = None  # the target: at least this many times as fast
    within: float | None = None  # or: at most this many times the baseline
    unit: str = "s"

    def __str__(self):
        ratio = self.own / self.baseline
        speedup = self.faster is not None or (self.within is None and ratio < 1 and self.unit == "s")
        result = f"{1 / ratio:.3g}× faster" if speedup else f"{ratio:.3g}× the baseline"
        target = f"{self.faster:g}× faster" if self.faster else f"{self.within:g}× at most" if self.within else ""
        missed = ratio > (1 / self.faster if self.faster else self.within or float("inf"))
        sizes = self._shown(self.own), f"{self.against}: {self._shown(self.baseline)}"
        return f"| {self.work} | {' | '.join(sizes)} | {result} | {target}{', **missed**' * missed} |"

    def _shown(self, value):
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
