# @package problem.reward
# One cusp an arm, of any beta.
_target_: sim.policy.rewards.Cusps
