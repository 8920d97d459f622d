problem:
  _target_: sim.bandit.OnlineBandit
  means:
  - 0.2
  - 0.3
  - 0.8
  - 0.6
  rounds: 30
  c: 1
estimators:
  greedy:
    _target_: sim.bandit.Confidence
    sign: 0
  ucb:
    _target_: sim.bandit.Confidence
    sign: 1
  lcb:
    _target_: sim.bandit.Confidence
    sign: -1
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
sweep:
  problem.rounds:
  - 30
  - 100
  - 300
  - 1000
  - 2000
