# Theorem 1: worst-case SubOpt against n, beside the Bayes floor.
defaults:
  - problem: cell_family
  - estimators: policy
estimators:
  # Controls, which the check of the rate must reject.
  coin: {_target_: sim.policy.coin_flip}
  fixed: {_target_: sim.policy.LocalPolicy, bandwidth: 0.1}
cases:
  # The two slopes that lie nearest to their tolerance need the smallest errors, so they get larger blocks.
  - {problem: {dim: 1, alpha: 0, beta: 1}, block: 7}
  - problem: {dim: 1, alpha: 1, beta: 1}
  - {problem: {dim: 1, alpha: 2, beta: 1}, block: 3}
  - problem: {dim: 1, alpha: 1, beta: 0.5, sigma: 0.3}
  - problem: {dim: 2, alpha: 0, beta: 1}
  - problem: {dim: 2, alpha: 1, beta: 1}
sweep:
  problem.n: 2048,8192,32768,131072,524288
expand: {_target_: sim.policy.worst_case_grid}
replications: 20  # the grid reads this as the number of blocks, and `block` as a scale for their size
block: 1
quick: [expand.effort=0.2, 'problem.n=512,8192', problem.targets=40, block=1]
