# What every study starts from. docs/studies.md explains each key.
problem: null
score: null
estimators: {}
case: null
replications: 1000
block: 50
seed: 0
precision: null
max_replications: 1000000
metric: null
measures: []
rate: null
timeout: null
jobs: null
backend: {_target_: sim.study.backends.Local}
