problem:
  _target_: sim.policy.CellFamily
  n: 2048
  dim: 1
  alpha: 0
  beta: 1
  zeta: 0.5
  lipschitz: 1
  sigma: 0.1
estimators:
  nwlcb:
    _target_: sim.policy.LocalPolicy
  greedy:
    _target_: sim.policy.LocalPolicy
    pessimism: 0
  coin:
    _target_: sim.policy.coin_flip
  fixed:
    _target_: sim.policy.LocalPolicy
    bandwidth: 0.1
case: null
replications: 20
block: 1
seed: 0
precision: null
max_replications: 1000000
metric: null
jobs: null
backend:
  _target_: sim.study.backends.Local
sweep:
  problem.n:
  - 2048
  - 8192
  - 32768
  - 131072
  - 524288
cases:
- problem:
    dim: 1
    alpha: 0
    beta: 1
  block: 7
- problem:
    dim: 1
    alpha: 1
    beta: 1
- problem:
    dim: 1
    alpha: 2
    beta: 1
  block: 3
- problem:
    dim: 1
    alpha: 1
    beta: 0.5
    sigma: 0.3
- problem:
    dim: 2
    alpha: 0
    beta: 1
- problem:
    dim: 2
    alpha: 1
    beta: 1
expand:
  _target_: sim.policy.grids.worst_case_grid
