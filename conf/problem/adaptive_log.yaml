# A log that Thompson sampling collected.
_target_: sim.policy.AdaptiveLog
n: 2000
dim: 2
