# @package problem.shift
# The target lies outside the source's support: no finite exponent.
_target_: sim.policy.shifts.Outside
