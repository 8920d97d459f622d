# A randomised mailing in which a few in a hundred buy.
_target_: sim.policy.WeakSignal
n: 8000
