# @package problem.reward
# Bumps of random sign on a grid of cells.
_target_: sim.policy.rewards.Bumps
