# Two flat arms, the worse of which is almost never logged.
_target_: sim.policy.Contextual
n: 1000
dim: 1
reward: {_target_: sim.policy.rewards.Flat, gap: 1}
logger: {_target_: sim.policy.loggers.RareArm, rows: 2}
noise: {_target_: sim.noise.Noise, sigma: 1}
targets: 8
