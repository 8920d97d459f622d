# Coverage and width of the robust intervals on designs like real trials, where textbook intervals fail.
defaults:
  - estimators: ate_robust
problem: {_target_: ate_cases.TailTrial, assignment: complete, history_ratio: 2, effect: 1}
estimators:
  history: {_target_: sim.ate.Weighted, rule: {_target_: sim.ate.Fixed, weight: 0}}
  bounded: {_target_: sim.ate.BoundedBias, max_bias: 0}
cases:
  # Gaussian noise.
  - {case: the paper's design, problem: {n: 48, assignment: alternating}}
  - {case: 6 treated of 100, problem: {n: 100, treated_share: 0.06}}
  - {case: 6 controls of 100, problem: {n: 100, treated_share: 0.94}}
  - {case: 12 treated of 120; 3 covariates, problem: {n: 120, treated_share: 0.1, covariates: 3}}
  - {case: 15 covariates in 60 rows, problem: {n: 60, covariates: 15}}
  - {case: 20 small sites, problem: {n: 100, levels: 20}}
  - {case: 12 treated of 80; 6 sites, problem: {n: 80, treated_share: 0.15, levels: 6}}
  - {case: treatment depends on a covariate, problem: {n: 120, assignment: random, confounding: 1}}
  - case: 20 stores of 1 to 137 rows
    problem: {n: 400, history_ratio: 0.5, cluster_size: 20, cluster_spread: 1.5, cluster_share: 0.2}
  - {case: 4 treated stores of 20, problem: {n: 100, cluster_size: 5, treated_share: 0.2}}
  # Skewed noise.
  - {case: log-normal; equal arms, problem: {n: 60, skew: 1}}
  - {case: log-normal; 20 treated of 200, problem: {n: 200, history_ratio: 1, treated_share: 0.1, skew: 1}}
  - {case: log-normal; 20 controls of 200, problem: {n: 200, history_ratio: 1, treated_share: 0.9, skew: 1}}
  - {case: log-normal; 15 treated of 75; 6 sites, problem: {n: 75, treated_share: 0.2, skew: 1, levels: 6}}
  - case: log-normal; 6 treated of 24 uneven stores
    problem: {n: 144, history_ratio: 1, treated_share: 0.25, skew: 1, cluster_size: 6, cluster_spread: 1}
  # Revenue: a tenth buy, in log-normal amounts.
  - case: revenue; 80 treated of 800
    problem: {n: 800, history_ratio: 0.5, treated_share: 0.1, event_rate: 0.1, skew: 1.2, effect: 0.05}
  - case: revenue; 80 controls of 800
    problem: {n: 800, history_ratio: 0.5, treated_share: 0.9, event_rate: 0.1, skew: 1.2, effect: 0.05}
  # Binary outcomes.
  - {case: 8.9% events; equal arms, problem: {n: 180, event_rate: 0.089, effect: -0.045}}
  - case: 5% events; 30 treated of 300
    problem: {n: 300, history_ratio: 1, treated_share: 0.1, event_rate: 0.05, effect: 0.05}
  - case: 5% events; 30 controls of 300
    problem: {n: 300, history_ratio: 1, treated_share: 0.9, event_rate: 0.05, effect: 0.05}
  - case: 25% events; 12 controls of 40
    problem: {n: 40, history_ratio: 5, treated_share: 0.7, event_rate: 0.25, effect: 0.15}
  - case: 10% events; 6 treated of 24 uneven stores
    problem:
      {n: 192, history_ratio: 1, treated_share: 0.25, event_rate: 0.1, effect: 0.1, cluster_size: 8, cluster_spread: 1}
sweep:
  problem.shift_sd: 0,2,4  # Pessi covers least at about 2
expand: {_target_: ate_cases.effect_cases}
metric: coverage
replications: 5000
block: 250
quick: ['problem.shift_sd=0,2', replications=40, block=20]
