# Power and type-I error against the experiment's size and the history's bias.
defaults:
  - estimators: ate_robust
problem: {_target_: sim.ate.PowerTrial, history_ratio: 3, effect: 1, shift: 0}
estimators:
  lasso: null
  nonpessi: null
  bounded: {_target_: sim.ate.BoundedBias, max_bias: 0.2}
sweep:
  problem.effect: 0,1
  problem.shift: -0.6,-0.2,0,0.2,0.6
  problem.n: 40,70,110,170
replications: 5000
block: 250
quick: ['problem.shift=0,0.6', 'problem.n=40,170', replications=200, block=10]
