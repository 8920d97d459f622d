# @package problem.logger
# Suboptimal arms get a row or two, however long the log.
_target_: sim.policy.loggers.RareArm
