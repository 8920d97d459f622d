# A multi-armed bandit, played round by round.
_target_: sim.bandit.OnlineBandit
means: [0.2, 0.3, 0.8, 0.6]
rounds: 1000
c: 1
