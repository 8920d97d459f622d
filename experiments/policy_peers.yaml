# The default learner of `sim policy` against its rivals. For a table of your own: cases.tables=[my.csv] cases.label=class
problem:
  _target_: sim.policy.Contextual
  n: 2000
  dim: 2
  reward: {_target_: sim.policy.rewards.Waves, arms: 4, relevant: 2}
  targets: 500
estimators:
  blend: {_target_: sim.policy.LearnedPolicy, learner: {_target_: sim.policy.Blend}}
  nwlcb: {_target_: sim.policy.TunedPolicy}
  linlcb: {_target_: sim.policy.LinLCB}
  gp_lcb: {_target_: sim.policy.GaussianProcessLCB}
  gp: {_target_: sim.policy.GaussianProcessLCB, pessimism: 0}
  extra_trees: {_target_: sim.policy.ExtraTrees}
  boosting: {_target_: sim.policy.peers.PerArm, model: boosting}
  knn: {_target_: sim.policy.peers.PerArm, model: knn}
  single: {_target_: sim.policy.BestSingleAction}
  logger: {_target_: sim.policy.peers.copy_logger}
cases: {_target_: policy_peers_cases.rival_cases, dims: [2, 8], tables: [digits], label: label}
replications: 20
block: 1
quick: ['cases.dims=[]', 'cases.tables=[iris]', replications=1]
