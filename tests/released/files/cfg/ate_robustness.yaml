problem:
  _target_: sim.ate.Trial
  n: 400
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
  history:
    recipe: paper
    density_ratio: null
    _target_: sim.ate.Weighted
    rule:
      _target_: sim.ate.Fixed
      weight: 0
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
  oracle: null
  history_reweighted:
    _target_: sim.ate.Weighted
    rule:
      _target_: sim.ate.Fixed
      weight: 0
    recipe: paper
    density_ratio: true
  pessi_reweighted:
    _target_: sim.ate.Weighted
    rule:
      _target_: sim.ate.Pessimistic
    recipe: paper
    density_ratio: true
case: null
replications: 4000
block: 200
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
- case: all models right
  problem:
    assignment: random
    confounding: 1
- case: wrong outcome model
  problem:
    assignment: random
    confounding: 1
    nonlinearity: 2
- case: wrong propensity
  problem:
    assignment: random
    confounding: 1
    propensity: half
- case: both wrong
  problem:
    assignment: random
    confounding: 1
    nonlinearity: 2
    propensity: half
- case: covariate shift
  problem:
    covariate_shift: 0.75
- case: shift and wrong outcome
  problem:
    covariate_shift: 0.75
    nonlinearity: 2
- case: heavy tails
  problem:
    tails: student
- case: penalty
  problem:
    n: 48
expand:
  _target_: sim.ate.grids.penalty_cases
