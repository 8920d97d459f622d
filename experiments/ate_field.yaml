# The field's ways to borrow beside the paper's: what each gains, what it risks, and whether its test is valid.
defaults:
  - estimators: ate_robust
problem: {_target_: sim.ate.Trial, n: 48}
estimators:
  # Customary gives a rule its usual interval. For the calibrated one, set its _target_ to sim.ate.Weighted.
  pretest: {_target_: sim.ate.Customary, rule: {_target_: sim.ate.Pretest}}
  soft_threshold: {_target_: sim.ate.Customary, rule: {_target_: sim.ate.SoftThreshold}}
  power_prior: {_target_: sim.ate.Customary, rule: {_target_: sim.ate.PowerPrior}}
  power_prior_fixed: {_target_: sim.ate.Customary, rule: {_target_: sim.ate.PowerPrior, power: 0.5}}
  commensurate: {_target_: sim.ate.Customary, rule: {_target_: sim.ate.Commensurate}}
  robust_map: {_target_: sim.ate.Customary, rule: {_target_: sim.ate.RobustMap, n: '${problem.n}'}}
  sam: {_target_: sim.ate.Customary, rule: {_target_: sim.ate.SelfAdapting, n: '${problem.n}', difference: 1}}
  prognostic: {_target_: sim.ate.Weighted, rule: {_target_: sim.ate.Fixed}, learner: history}
  prognostic_pessi: {_target_: sim.ate.Weighted, rule: {_target_: sim.ate.Pessimistic}, learner: history}
  local_pessi: {_target_: sim.ate.LocalPessimistic}
  local_pessi_unsplit: {_target_: sim.ate.LocalPessimistic, split: false}
cases: {_target_: ate_cases.field_cases}
replications: 5000
block: 250
quick: ['cases.biases=[0,2,4]', 'cases.shapes=[linear]', replications=40, block=20]
