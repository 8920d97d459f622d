# @package problem.noise
# Gaussian noise.
_target_: sim.noise.Noise
tails: gaussian
