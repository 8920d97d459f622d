# @package problem.reward
# Two constant arms, a gap apart.
_target_: sim.policy.rewards.Flat
