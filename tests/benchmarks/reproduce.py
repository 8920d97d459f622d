"""`sim reproduce` on two cores, from an empty store. Kernels are already compiled."""

from tests.benchmarks.timing import Ratio, watched


def ratios():
    yield Ratio("`sim reproduce --quick`", watched("reproduce", "--quick")[0], "the target", 60, within=1)
    seconds, memory = watched("reproduce")
    yield Ratio("`sim reproduce`", seconds, "the target", 240, within=1)
    yield Ratio("Its peak memory, all processes", memory, "the target", 2000, within=1, unit="MB")
