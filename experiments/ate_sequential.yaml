# Switchbacks on a ridesharing market: MSE and coverage against the history's shift.
defaults:
  - problem: market
  - estimators: ate_robust
estimators:
  history: {_target_: sim.ate.Weighted, rule: {_target_: sim.ate.Fixed, weight: 0}}
  oracle: {_target_: sim.ate.Oracle}
  bounded: {_target_: sim.ate.BoundedBias, max_bias: 1}
  edo_pooled: {_target_: sim.ate.Weighted, rule: {_target_: sim.ate.Fixed}, pooled: true}
  pessi_pooled: {_target_: sim.ate.Weighted, rule: {_target_: sim.ate.Pessimistic}, pooled: true}
  edo_exogenous:
    _target_: sim.ate.Weighted
    rule: {_target_: sim.ate.Fixed}
    <<: &exogenous
      pooled: true
      exogenous: [0]  # the states that the treatment cannot move: here, demand
  pessi_exogenous: {_target_: sim.ate.Weighted, rule: {_target_: sim.ate.Pessimistic}, <<: *exogenous}
  naive: {_target_: sim.ate.difference_in_means}
cases:
  - problem: {design: switchback, history_days: 30}
  - problem: {design: alternating, history_days: 30}
  - problem: {design: random, history_days: 30}
  - problem: {design: switchback, history_days: 90}
  - problem: {design: alternating, history_days: 90}
  - problem: {design: random, history_days: 90}
  - problem: {design: switchback, history_days: 90, shift_in: dynamics, history_noise: 1.5}
sweep:
  problem.shift_sd: 0,1,2,3,5
replications: 1500
block: 75
quick: ['problem.shift_sd=0,3', replications=60, block=3]
