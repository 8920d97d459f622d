problem:
  _target_: sim.ate.Trial
  n: 48
  history_ratio: 2
  noise_gap: 0
  shift: 0.0
estimators:
  edo:
    recipe: paper
    density_ratio: null
    _target_: sim.ate.Weighted
    rule:
      _target_: sim.ate.Fixed
      weight: 1
  history: null
  spe:
    recipe: paper
    density_ratio: null
    _target_: sim.ate.Efficient
  lasso:
    recipe: paper
    density_ratio: null
    _target_: sim.ate.Weighted
    rule:
      _target_: sim.ate.Lasso
      penalty: 0.8
  nonpessi:
    recipe: paper
    density_ratio: null
    _target_: sim.ate.Weighted
    rule:
      _target_: sim.ate.NonPessimistic
  pessi:
    recipe: paper
    density_ratio: null
    _target_: sim.ate.Weighted
    rule:
      _target_: sim.ate.Pessimistic
      z: 1.64
  oracle:
    recipe: paper
    density_ratio: null
    _target_: sim.ate.Oracle
  capped:
    _target_: sim.ate.Weighted
    rule:
      _target_: sim.ate.Capped
    recipe: paper
    density_ratio: null
  minimax:
    _target_: sim.ate.Weighted
    rule:
      _target_: sim.ate.Minimax
    recipe: paper
    density_ratio: null
case: null
replications: 10000
block: 500
seed: 0
precision: null
max_replications: 1000000
metric: null
jobs: null
backend:
  _target_: sim.study.backends.Local
recipe: paper
density_ratio: null
cases:
  _target_: sim.ate.grids.regime_cases
  sizes:
  - 48
  - 152
  - 480
  - 1520
  - 4800
  curve_size: 480
expand:
  _target_: sim.ate.grids.by_cost
