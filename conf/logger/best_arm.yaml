# @package problem.logger
# The best arm with probability zeta.
_target_: sim.policy.loggers.BestArm
