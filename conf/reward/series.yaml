# @package problem.reward
# A seeded multi-scale series that is rough everywhere.
_target_: sim.policy.rewards.Series
