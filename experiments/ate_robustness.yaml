# Wrong working models, covariate shift, heavy tails, and Lasso's penalty.
defaults:
  - problem: trial
  - estimators: ate_paper
problem: {n: 400, history_ratio: 2}
estimators:
  oracle: null
  history_reweighted: {_target_: sim.ate.Weighted, rule: {_target_: sim.ate.Fixed, weight: 0}, recipe: paper, density_ratio: true}
  pessi_reweighted: {_target_: sim.ate.Weighted, rule: {_target_: sim.ate.Pessimistic}, recipe: paper, density_ratio: true}
cases:
  - case: all models right
    problem: {assignment: random, confounding: 1}
  - case: wrong outcome model
    problem: {assignment: random, confounding: 1, nonlinearity: 2}
  - case: wrong propensity
    problem: {assignment: random, confounding: 1, propensity: half}
  - case: both wrong
    problem: {assignment: random, confounding: 1, nonlinearity: 2, propensity: half}
  - case: covariate shift
    problem: {covariate_shift: 0.75}
  - case: shift and wrong outcome
    problem: {covariate_shift: 0.75, nonlinearity: 2}
  - case: heavy tails
    problem: {tails: student}
  - case: penalty
    problem: {n: 48}
expand: {_target_: ate_cases.penalty_cases}
replications: 4000
block: 200
quick: [replications=200, block=10, 'expand.biases=[0,2,4]']
