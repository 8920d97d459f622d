problem:
  _target_: sim.policy.Contextual
  n: 4000
  dim: 2
  reward:
    _target_: sim.policy.rewards.Waves
    arms: 4
    relevant: 2
  targets: 500
estimators:
  nwlcb:
    _target_: sim.policy.TunedPolicy
  greedy:
    _target_: sim.policy.TunedPolicy
    greedy: true
  forest:
    _target_: sim.policy.peers.PerArm
    model: forest
  boosting:
    _target_: sim.policy.peers.PerArm
    model: boosting
  knn:
    _target_: sim.policy.peers.PerArm
    model: knn
  logger:
    _target_: sim.policy.peers.copy_logger
case: null
replications: 20
block: 1
seed: 0
precision: null
max_replications: 1000000
metric: null
jobs: null
backend:
  _target_: sim.study.backends.Local
cases:
  _target_: sim.policy.grids.peer_cases
  dims:
  - 1
  - 2
  - 4
  - 8
  datasets:
  - iris
  - wine
  - breast_cancer
  - digits
