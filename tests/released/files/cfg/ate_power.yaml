problem:
  _target_: sim.ate.PowerTrial
  history_ratio: 3
  effect: 0
  shift: -0.6
  n: 40
estimators:
  edo:
    _target_: sim.ate.Weighted
    rule:
      _target_: sim.ate.Fixed
  spe:
    _target_: sim.ate.Efficient
  lasso: null
  nonpessi: null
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
  bounded:
    _target_: sim.ate.BoundedBias
    max_bias: 0.2
case: null
replications: 5000
block: 250
seed: 0
precision: null
max_replications: 1000000
metric: null
jobs: null
backend:
  _target_: sim.study.backends.Local
sweep:
  problem.effect:
  - 0
  - 1
  problem.shift:
  - -0.6
  - -0.2
  - 0
  - 0.2
  - 0.6
  problem.n:
  - 40
  - 70
  - 110
  - 170
