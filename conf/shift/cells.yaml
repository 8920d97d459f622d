# @package problem.shift
# The source avoids the cores of a grid's cells: exponent alpha.
_target_: sim.policy.shifts.Cells
