# An experiment with historical controls: the paper's bandit simulation.
_target_: sim.ate.Trial
n: 48
history_ratio: 1
noise_gap: 0
shift: 0.0
