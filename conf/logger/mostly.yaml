# @package problem.logger
# The best arms or a favourite, with a little uniform exploration.
_target_: sim.policy.loggers.Mostly
