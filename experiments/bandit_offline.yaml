# Greedy, UCB and LCB on a fixed log, as a bad arm's coverage falls.
defaults:
  - problem: offline_bandit
  - estimators: bandit
sweep:
  problem.c: 1,0.25  # at c = 1 the allowed chance of a miss is too small to measure
  problem.best_pulls: 20,100,1000
  problem.rival_pulls: 1,2,5,10,20,50,100,200
replications: 20000
block: 1000
quick: [replications=2000, block=100, problem.c=1]
