# The logger's coverage: a sweep of zeta, and a bad arm that is almost never logged.
defaults:
  - problem: cell_family
  - estimators: policy
cases: {_target_: policy_cases.coverage_cases}
expand: {_target_: sim.policy.worst_case_grid}
problem: {targets: 100}
replications: 480
block: 8
quick: [expand.effort=0.5, cases.doublings=2, replications=40, problem.targets=8]
