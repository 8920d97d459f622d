from dataclasses import replace

import numpy as np
import pytest

from sim.errors import InputError
from sim.policy import CellFamily, shifts
from sim.policy.theory.dro import Example, distances
from sim.policy.theory.floor import bayes_floor, bayes_risk
from sim.policy.theory.sizes import asymptotic_scale
from sim.study.loading.load import load

UNSET = CellFamily(n=None, sigma=None)


@pytest.mark.parametrize("arms", [2, 3])
def test_bayes_risk_matches_the_simulated_bayes_rule(arms):
    family = CellFamily(n=300, alpha=1, cells=5, zeta=0.3, targets=50, arms=arms)
    logs, truth = family.sample(np.random.default_rng(0), 1500)
    cell, offset = np.divmod(logs.contexts[..., 0] * 5, 1)
    informative = logs.rewards * (logs.actions > 0) * (abs(offset - 0.5) <= 0.25)
    sums = np.stack([(informative * (cell == each)).sum(axis=1) for each in range(5)], axis=1)
    wanted = (logs.targets[..., 0] * 5).astype(int)
    actions = np.where(np.take_along_axis(sums, wanted, 1) > 0, 1 + wanted % (arms - 1), 0)
    losses = family.score(actions, truth)["subopt"]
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


@pytest.mark.parametrize(
    ("dim", "alpha", "beta", "zeta"), [(3, 0, 1, 1 / 16), (1, 0.5, 0.3, 1 / 2), (2, 2, 0.75, 1 / 64), (1, 0, 1, 1e-3)]
)
def test_the_chosen_sizes_and_noise_put_the_floor_on_the_theorems_slope(dim, alpha, beta, zeta):
    family = CellFamily(n=None, sigma=None, dim=dim, alpha=alpha, beta=beta, zeta=zeta)
    sizes, sigma = asymptotic_scale(family)
    floors = [bayes_floor(replace(family, n=n, sigma=sigma)).risk for n in sizes]
    assert sizes[-1] >= 64 * sizes[0]
    assert np.polyfit(np.log(sizes), np.log(floors), 1)[0] == pytest.approx(-beta / (2 * beta + alpha + dim), abs=0.02)


def test_what_the_user_sets_is_kept_and_a_hopeless_setting_is_refused():
    assert asymptotic_scale(CellFamily(n=None, sigma=0.3)).sigma == 0.3
    assert asymptotic_scale(CellFamily(n=100, sigma=None)) == ([100], asymptotic_scale(UNSET).sigma)
    with pytest.raises(InputError, match="set both"):
        asymptotic_scale(replace(UNSET, dim=12))


@pytest.mark.parametrize("study", ["policy_rates", "policy_coverage", "policy_constants"])
def test_replications_and_block_are_those_of_every_cell(study):
    cells = load(study, ["replications=30", "block=3"], quick=True).cells
    assert {(cell.sizes.replications, cell.sizes.block) for cell in cells} == {(30, 3)}
