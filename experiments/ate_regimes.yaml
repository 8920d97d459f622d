# The slides' table of bias against estimator: MSE over the oracle's, by regime and n.
defaults:
  - problem: trial
  - estimators: ate_paper
problem: {history_ratio: 2}
estimators:
  history: null
  capped: {_target_: sim.ate.Weighted, rule: {_target_: sim.ate.Capped}, recipe: '${recipe}', density_ratio: '${density_ratio}'}
  minimax: {_target_: sim.ate.Weighted, rule: {_target_: sim.ate.Minimax}, recipe: '${recipe}', density_ratio: '${density_ratio}'}
cases: {_target_: ate_cases.regime_cases, sizes: [48, 152, 480, 1520, 4800], curve_size: 480}
expand: {_target_: ate_cases.by_cost}
replications: 10000  # at n = 480; other sizes get more or fewer
block: 500
quick: ['cases.sizes=[48,480]', replications=200, block=10]
