# Coverage and width of the Wald and the calibrated intervals, against the bias.
defaults:
  - problem: trial
  - estimators: ate_robust
problem: {history_ratio: 2}
estimators:
  spe: null
  edo_wald: {_target_: sim.ate.Weighted, rule: {_target_: sim.ate.Fixed}, recipe: paper}
  nonpessi_wald: {_target_: sim.ate.Weighted, rule: {_target_: sim.ate.NonPessimistic}, recipe: paper}
  pessi_wald: {_target_: sim.ate.Weighted, rule: {_target_: sim.ate.Pessimistic}, recipe: paper}
cases:
  - case: gaussian
    estimators.bounded: {_target_: sim.ate.BoundedBias, max_bias: 0.5}
  - {case: covariate shift, problem.covariate_shift: 1}
  - {case: heavy tails, problem.tails: student}
  - case: rare events
    problem: {n: 120, event_rate: 0.05, effect: 0}
  - case: clusters
    problem: {n: 96, cluster_size: 8}
sweep:
  problem.shift_sd: 0,1,1.5,2,3,4,6
expand: {_target_: ate_cases.by_cost, rows: 48, power: 1}
metric: coverage
replications: 20000  # at n = 48
block: 1000
quick: ['problem.shift_sd=0,3', replications=400, block=20]
