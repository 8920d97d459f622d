# A member of the family on which Theorem 1's rate is attained.
_target_: sim.policy.CellFamily
n: 2048
dim: 1
alpha: 0
beta: 1
zeta: 0.5
lipschitz: 1
sigma: 0.1
