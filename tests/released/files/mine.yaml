# Does trimming help to estimate a normal mean?
problem: {_target_: mine.NormalMean, n: 20}
estimators:
  mean: {_target_: mine.sample_mean}
  trimmed: {_target_: mine.TrimmedMean, share: 0.1}
  median: {_target_: mine.median}
sweep:
  problem.n: 10,20,40
replications: 200
block: 10
