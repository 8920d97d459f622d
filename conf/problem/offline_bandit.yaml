# A logged multi-armed bandit: the slides' example.
_target_: sim.bandit.OfflineBandit
means: [0.2, 0.3, 0.8, 0.6]
rounds: 1605
best_pulls: 100
rival_pulls: 5
c: 1
