# Example 1 and Figure 1: why the distributionally robust objective cannot tell policies apart.
example: {_target_: sim.policy.dro.Example, alpha: 0, constant: 0.2, low: 0.4, high: 0.6, lift: 0}
nested: {_target_: sim.policy.shifts.Nested, side: 0.5}
