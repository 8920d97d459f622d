# One of scikit-learn's bundled classification sets as a bandit.
_target_: sim.policy.classification.Classification
dataset: iris
