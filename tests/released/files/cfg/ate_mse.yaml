problem:
  _target_: sim.ate.Trial
  n: 48
  history_ratio: 1
  noise_gap: 0
  shift: 0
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
  oracle:
    recipe: paper
    density_ratio: null
    _target_: sim.ate.Oracle
case: null
replications: 20000
block: 1000
seed: 0
precision: null
max_replications: 1000000
metric: null
jobs: null
backend:
  _target_: sim.study.backends.Local
recipe: paper
density_ratio: null
sweep:
  problem.history_ratio:
  - 1
  - 2
  - 3
  problem.noise_gap:
  - 0
  - 1
  problem.shift:
  - 0
  - 0.1
  - 0.2
  - 0.3
  - 0.4
  - 0.5
  - 0.6
  - 0.7
  - 0.8
  - 0.9
  - 1
  - 1.1
  - 1.2
  - 1.3
  - 1.4
  - 1.5
  - 2
  - 2.5
  - 3
