# Theorem 1: worst-case SubOpt against n, over rewards and loggers, between the Bayes floor and Lemma 1's ceiling.
defaults:
  - problem: cell_family
  - estimators: policy
problem:
  zeta: 0.0625
  n: null  # the sizes and the noise come from the exact floor, unless you set them
  sigma: null
  targets: 100
  shared_design: true
estimators:
  sharp: {_target_: sim.policy.SharpPolicy}
  coin: {_target_: sim.policy.coin_flip}
  fixed: {_target_: sim.policy.LocalPolicy, bandwidth: 0.1}
cases:
  - problem: {dim: 1, alpha: 0, beta: 1, arms: 2}
  - problem: {dim: 1, alpha: 1, beta: 1, arms: 3}
  - problem: {dim: 1, alpha: 2, beta: 1, arms: 2}
  - problem: {dim: 1, alpha: 1, beta: 0.5, arms: 2}
  - problem: {dim: 2, alpha: 0, beta: 1, arms: 2}
  - problem: {dim: 2, alpha: 1, beta: 1, arms: 2}
expand: {_target_: sim.policy.worst_case_grid, members: [rare, even, ramp, flat]}
rate:
  over: problem.n
  metric: subopt
  worst_over: [member, cells, rows, gap]
  theory: problem.minimax_slope
  log_factor: true
  least_range: 64
  controls: [greedy, coin, fixed]
replications: 160
block: 8
quick: [expand.effort=0.5, 'problem.n=512,8192', problem.targets=40, replications=16]
