problem:
  _target_: sim.bandit.OfflineBandit
  means:
  - 0.2
  - 0.3
  - 0.8
  - 0.6
  rounds: 1605
  best_pulls: 20
  rival_pulls: 1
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
replications: 20000
block: 1000
seed: 0
precision: null
max_replications: 1000000
metric: null
jobs: null
backend:
  _target_: sim.study.backends.Local
sweep:
  problem.c:
  - 1
  - 0.25
  problem.best_pulls:
  - 20
  - 100
  - 1000
  problem.rival_pulls:
  - 1
  - 2
  - 5
  - 10
  - 20
  - 50
  - 100
  - 200
