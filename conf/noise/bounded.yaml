# @package problem.noise
# Uniform noise.
_target_: sim.noise.Noise
tails: bounded
