# greedy, ucb and lcb.
greedy: {_target_: sim.bandit.Confidence, sign: 0}
ucb: {_target_: sim.bandit.Confidence, sign: 1}
lcb: {_target_: sim.bandit.Confidence, sign: -1}
