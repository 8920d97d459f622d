problem:
  _target_: sim.policy.CellFamily
  n: 2048
  dim: 1
  alpha: 0
  beta: 1
  zeta: 0.5
  lipschitz: 1
  sigma: 0.1
  targets: 50
estimators:
  nwlcb:
    _target_: sim.policy.LocalPolicy
  lemma:
    _target_: sim.policy.LocalPolicy
    noise_scale: 2
  low_noise:
    _target_: sim.policy.LocalPolicy
    noise_scale: 0.25
  low_lipschitz:
    _target_: sim.policy.LocalPolicy
    lipschitz_scale: 0.25
  high_lipschitz:
    _target_: sim.policy.LocalPolicy
    lipschitz_scale: 4
  wrong_beta:
    _target_: sim.policy.LocalPolicy
    beta: 0.5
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
cases:
  _target_: sim.policy.grids.constants_cases
expand:
  _target_: sim.policy.grids.worst_case_grid
