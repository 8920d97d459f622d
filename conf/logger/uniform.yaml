# @package problem.logger
# Every arm alike.
_target_: sim.policy.loggers.uniform
