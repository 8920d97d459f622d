from dataclasses import replace

import numpy as np
import pytest

from sim.policy import CellFamily, shifts
from sim.policy.theory.dro import Example, distances
from sim.policy.theory.floor import bayes_floor, bayes_risk


def test_bayes_risk_matches_the_simulated_bayes_rule():
    family = CellFamily(n=300, alpha=1, cells=5, zeta=0.3, targets=50)
    logs, truth = family.sample(np.random.default_rng(0), 1500)
    cell, offset = np.divmod(logs.contexts[..., 0] * 5, 1)
    informative = logs.rewards * logs.actions * (abs(offset - 0.5) <= 0.25)
    sums = np.stack([(informative * (cell == each)).sum(axis=1) for each in range(5)], axis=1)
    losses = family.score(np.take_along_axis(sums, (logs.targets[..., 0] * 5).astype(int), 1) > 0, truth)["subopt"]
    assert losses.mean() == pytest.approx(bayes_risk(family), abs=4 * losses.std() / len(losses) ** 0.5)


@pytest.mark.parametrize("family", [CellFamily(n=5000), CellFamily(n=2**15, alpha=1, beta=0.5, sigma=0.3)])
def test_floor_is_the_maximum_over_all_grids(family):
    risks = [bayes_risk(replace(family, cells=cells)) for cells in range(1, 300)]
    assert bayes_floor(family) == (max(risks), np.argmax(risks) + 1)


def test_worst_target_matches_the_closed_form_at_exponent_zero():
    example = Example()  # the density is at most 5, so the worst target fills the worst fifth of the bins
    losses = example.rewards.max(axis=1) - example.rewards[:, 0]
    assert example.worst_subopt(np.zeros(40, int))[0] == pytest.approx(np.sort(losses)[-8:].mean())


def test_distances_match_closed_forms():
    assert distances(shifts.Nested()) == pytest.approx((0, np.inf, 1 / 12**0.5), abs=1e-3)
    assert distances(shifts.Polynomial(1))[:2] == pytest.approx((1, np.log(2) - 0.5), abs=1e-3)
