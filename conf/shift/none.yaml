# @package problem.shift
# Source and target are uniform: exponent 0.
_target_: sim.policy.shifts.NoShift
