# Fixed Hölder rewards under each shift, the shifts' ball masses, and one fit up close.
defaults:
  - problem: contextual
  - estimators: policy
problem: {targets: 300}
cases:
  - {reward: cusps}
  - {reward: series, problem.reward.beta: 0.5}
sweep:
  shift: none,nested,polynomial,outside
  problem.n: 256,1024,4096,16384
replications: 120
block: 6
quick: ['problem.n=256,4096', problem.targets=100, replications=20, block=1]
