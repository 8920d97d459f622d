# nwlcb and greedy, with the problem's constants.
nwlcb: {_target_: sim.policy.LocalPolicy}
greedy: {_target_: sim.policy.LocalPolicy, pessimism: 0}
