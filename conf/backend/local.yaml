# Processes on this machine.
_target_: sim.study.backends.Local
