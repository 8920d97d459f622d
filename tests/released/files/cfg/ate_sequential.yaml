problem:
  _target_: sim.ate.MarketTrial
  market:
    _target_: sim.ate.Ridesharing
  days: 30
  history_days: 90
  design: switchback
  period: 1
  effect: 0.02
  shift_sd: 0
estimators:
  edo:
    _target_: sim.ate.Weighted
    rule:
      _target_: sim.ate.Fixed
  spe:
    _target_: sim.ate.Efficient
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
  history:
    _target_: sim.ate.Weighted
    rule:
      _target_: sim.ate.Fixed
      weight: 0
  oracle:
    _target_: sim.ate.Oracle
  bounded:
    _target_: sim.ate.BoundedBias
    max_bias: 1
  edo_pooled:
    _target_: sim.ate.Weighted
    rule:
      _target_: sim.ate.Fixed
    pooled: true
  pessi_pooled:
    _target_: sim.ate.Weighted
    rule:
      _target_: sim.ate.Pessimistic
    pooled: true
  naive:
    _target_: sim.ate.difference_in_means
case: null
replications: 1500
block: 75
seed: 0
precision: null
max_replications: 1000000
metric: null
jobs: null
backend:
  _target_: sim.study.backends.Local
sweep:
  problem.shift_sd:
  - 0
  - 1
  - 2
  - 3
  - 5
cases:
- problem:
    design: switchback
    history_days: 30
- problem:
    design: alternating
    history_days: 30
- problem:
    design: random
    history_days: 30
- problem:
    design: switchback
    history_days: 90
- problem:
    design: alternating
    history_days: 90
- problem:
    design: random
    history_days: 90
- problem:
    design: switchback
    history_days: 90
    shift_in: dynamics
    history_noise: 1.5
