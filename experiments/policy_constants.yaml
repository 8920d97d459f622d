# Lemma 1's coverage, and what wrong constants cost NW-LCB.
defaults:
  - problem: cell_family
estimators:
  nwlcb: {_target_: sim.policy.LocalPolicy}
  lemma: {_target_: sim.policy.LocalPolicy, noise_scale: 2}
  low_noise: {_target_: sim.policy.LocalPolicy, noise_scale: 0.25}
  low_lipschitz: {_target_: sim.policy.LocalPolicy, lipschitz_scale: 0.25}
  high_lipschitz: {_target_: sim.policy.LocalPolicy, lipschitz_scale: 4}
  wrong_beta: {_target_: sim.policy.LocalPolicy, beta: 0.5}
cases: {_target_: policy_cases.constants_cases}
expand: {_target_: sim.policy.worst_case_grid}
problem: {targets: 50}
replications: 400
block: 10
quick: [expand.effort=0.5, cases.doublings=2, replications=40, problem.targets=8]
