problem:
  _target_: sim.ate.Trial
  n: 48
  history_ratio: 2
  noise_gap: 0
  shift: 0.0
  shift_sd: 0
estimators:
  edo:
    _target_: sim.ate.Weighted
    rule:
      _target_: sim.ate.Fixed
  spe: null
  lasso:
    _target_: sim.ate.Weighted
    rule:
      _target_: sim.ate.Lasso
  nonpessi:
    _target_: sim.ate.Weighted
    rule:
      _target_: sim.ate.NonPessimistic
  pessi:
    _target_: sim.ate.Weighted
    rule:
      _target_: sim.ate.Pessimistic
  capped:
    _target_: sim.ate.Weighted
    rule:
      _target_: sim.ate.Capped
  minimax:
    _target_: sim.ate.Weighted
    rule:
      _target_: sim.ate.Minimax
  edo_wald:
    _target_: sim.ate.Weighted
    rule:
      _target_: sim.ate.Fixed
    recipe: paper
  nonpessi_wald:
    _target_: sim.ate.Weighted
    rule:
      _target_: sim.ate.NonPessimistic
    recipe: paper
  pessi_wald:
    _target_: sim.ate.Weighted
    rule:
      _target_: sim.ate.Pessimistic
    recipe: paper
case: null
replications: 20000
block: 1000
seed: 0
precision: null
max_replications: 1000000
metric: coverage
jobs: null
backend:
  _target_: sim.study.backends.Local
sweep:
  problem.shift_sd:
  - 0
  - 1
  - 1.5
  - 2
  - 3
  - 4
  - 6
cases:
- case: gaussian
  estimators.bounded:
    _target_: sim.ate.BoundedBias
    max_bias: 0.5
- case: covariate shift
  problem.covariate_shift: 1
- case: heavy tails
  problem.tails: student
- case: rare events
  problem:
    n: 120
    event_rate: 0.05
    effect: 0
- case: clusters
  problem:
    n: 96
    cluster_size: 8
expand:
  _target_: sim.ate.grids.by_cost
  rows: 48
  power: 1
