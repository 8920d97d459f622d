# NWLCB(), which tunes itself, against per-arm regressions and copying the logger. Slow.
problem:
  _target_: sim.policy.Contextual
  n: 4000
  dim: 2
  reward: {_target_: sim.policy.rewards.Waves, arms: 4, relevant: 2}
  targets: 500
estimators:
  nwlcb: {_target_: sim.policy.TunedPolicy}
  greedy: {_target_: sim.policy.TunedPolicy, greedy: true}
  forest: {_target_: sim.policy.peers.PerArm, model: forest}
  boosting: {_target_: sim.policy.peers.PerArm, model: boosting}
  knn: {_target_: sim.policy.peers.PerArm, model: knn}
  logger: {_target_: sim.policy.peers.copy_logger}
cases: {_target_: policy_cases.peer_cases, dims: [1, 2, 4, 8], datasets: [iris, wine, breast_cancer, digits]}
replications: 20  # d = 2 gets five times as many
block: 1
quick: ['cases.dims=[1]', 'cases.datasets=[iris]', replications=1]
