"""What report code needs of the engine's results, so that it can import everything from `sim.report`."""

from sim.study.results.cells import CellResult
from sim.study.results.jackknife import Measured, jackknife, log_slope
from sim.study.results.run import Run
from sim.study.results.tally import Missing

__all__ = ["CellResult", "Measured", "Missing", "Run", "jackknife", "log_slope"]
