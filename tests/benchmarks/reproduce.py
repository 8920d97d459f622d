"""`sim reproduce` on two cores, from an empty store. Kernels are already compiled."""

from tests.benchmarks.timing import Ratio, best, python, watched


def ratios():
    yield Ratio("`sim reproduce --quick`", watched("reproduce", "--quick")[0], None, 60, within=1)
    seconds, memory = watched("reproduce")
    yield Ratio("`sim reproduce`", seconds, None, 240, within=1)
    yield Ratio("Its peak memory, all processes", memory, None, 2000, within=1, unit="MB")
    again = best(lambda: python("-m", "sim", "reproduce"), 3, patience=20)
    yield Ratio("`sim reproduce` again, with nothing changed", again, None, 4, within=1)
