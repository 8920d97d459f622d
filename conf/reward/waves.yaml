# @package problem.reward
# Smooth random rewards, new in each replication.
_target_: sim.policy.rewards.Waves
