# Targets that configs saved with release 0.1.0 may name, and where each one is now.
sim.ate.grids.regime_cases: ate_cases.regime_cases
sim.ate.grids.by_cost: ate_cases.by_cost
sim.ate.grids.penalty_cases: ate_cases.penalty_cases
sim.policy.grids.worst_case_grid: sim.policy.worst_case_grid
sim.policy.grids.coverage_cases: policy_cases.coverage_cases
sim.policy.grids.constants_cases: policy_cases.constants_cases
sim.policy.grids.peer_cases: policy_cases.peer_cases
