problem:
  _target_: sim.policy.Contextual
  n: 256
  dim: 1
  reward:
    _target_: sim.policy.rewards.Cusps
  shift:
    _target_: sim.policy.shifts.NoShift
  logger:
    _target_: sim.policy.loggers.uniform
  noise:
    _target_: sim.noise.Noise
    sigma: 0.3
  targets: 300
estimators:
  nwlcb:
    _target_: sim.policy.LocalPolicy
  greedy:
    _target_: sim.policy.LocalPolicy
    pessimism: 0
case: null
replications: 120
block: 6
seed: 0
precision: null
max_replications: 1000000
metric: null
jobs: null
backend:
  _target_: sim.study.backends.Local
sweep:
  shift:
  - none
  - nested
  - polynomial
  - outside
  problem.n:
  - 256
  - 1024
  - 4096
  - 16384
cases:
- reward: cusps
- reward: series
  problem.reward.beta: 0.5
