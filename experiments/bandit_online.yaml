# Cumulative regret of UCB, greedy and LCB when they choose their own data.
defaults:
  - problem: online_bandit
  - estimators: bandit
sweep:
  problem.rounds: 30,100,300,1000,2000
replications: 1000
block: 50
quick: ['problem.rounds=30,300', replications=400, block=20]
