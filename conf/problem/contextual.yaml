# An offline contextual bandit from any reward, shift, logger and noise.
_target_: sim.policy.Contextual
n: 1000
dim: 1
reward: {_target_: sim.policy.rewards.Cusps}
shift: {_target_: sim.policy.shifts.NoShift}
logger: {_target_: sim.policy.loggers.uniform}
noise: {_target_: sim.noise.Noise, sigma: 0.3}
