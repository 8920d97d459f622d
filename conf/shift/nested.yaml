# @package problem.shift
# A uniform target inside a uniform source: exponent 0.
_target_: sim.policy.shifts.Nested
