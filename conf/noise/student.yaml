# @package problem.noise
# Student t noise, as a stress case.
_target_: sim.noise.Noise
tails: student
