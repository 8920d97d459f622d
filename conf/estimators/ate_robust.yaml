# @package _global_
# edo, spe, lasso, nonpessi, pessi, capped and minimax, by the robust recipe.
estimators:
  edo: {_target_: sim.ate.Weighted, rule: {_target_: sim.ate.Fixed}}
  spe: {_target_: sim.ate.Efficient}
  lasso: {_target_: sim.ate.Weighted, rule: {_target_: sim.ate.Lasso}}
  nonpessi: {_target_: sim.ate.Weighted, rule: {_target_: sim.ate.NonPessimistic}}
  pessi: {_target_: sim.ate.Weighted, rule: {_target_: sim.ate.Pessimistic}}
  capped: {_target_: sim.ate.Weighted, rule: {_target_: sim.ate.Capped}}
  minimax: {_target_: sim.ate.Weighted, rule: {_target_: sim.ate.Minimax}}
