# @package problem.shift
# Source density proportional to x^alpha: exponent alpha.
_target_: sim.policy.shifts.Polynomial
