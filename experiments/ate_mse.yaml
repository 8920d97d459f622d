# The paper's figure and tables: each estimator's MSE against the history's shift.
defaults:
  - problem: trial
  - estimators: ate_paper
sweep:
  problem.history_ratio: 1,2,3
  problem.noise_gap: 0,1
  # The paper stops at 1.2, which is short of the large regime in some panels.
  problem.shift: 0,0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9,1,1.1,1.2,1.3,1.4,1.5,2,2.5,3
replications: 20000
block: 1000
quick: [replications=600, block=30, 'problem.shift=0,0.3,0.6,0.9,1.2,1.5,2.5']
