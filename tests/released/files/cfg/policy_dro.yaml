problem: null
estimators: {}
case: null
replications: 1000
block: 50
seed: 0
precision: null
max_replications: 1000000
metric: null
jobs: null
backend:
  _target_: sim.study.backends.Local
example:
  _target_: sim.policy.dro.Example
  alpha: 0
  constant: 0.2
  low: 0.4
  high: 0.6
  lift: 0
nested:
  _target_: sim.policy.shifts.Nested
  side: 0.5
