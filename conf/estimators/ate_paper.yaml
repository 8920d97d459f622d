# @package _global_
# edo, history, spe, lasso, nonpessi, pessi and oracle, by the paper's recipe.
recipe: paper
density_ratio: null
estimators:
  edo:
    _target_: sim.ate.Weighted
    rule: {_target_: sim.ate.Fixed, weight: 1}
    <<: &recipe
      recipe: ${recipe}
      density_ratio: ${density_ratio}
  history: {_target_: sim.ate.Weighted, rule: {_target_: sim.ate.Fixed, weight: 0}, <<: *recipe}
  spe: {_target_: sim.ate.Efficient, <<: *recipe}
  lasso: {_target_: sim.ate.Weighted, rule: {_target_: sim.ate.Lasso, penalty: 0.8}, <<: *recipe}
  nonpessi: {_target_: sim.ate.Weighted, rule: {_target_: sim.ate.NonPessimistic}, <<: *recipe}
  pessi: {_target_: sim.ate.Weighted, rule: {_target_: sim.ate.Pessimistic, z: 1.64}, <<: *recipe}
  oracle: {_target_: sim.ate.Oracle, <<: *recipe}
