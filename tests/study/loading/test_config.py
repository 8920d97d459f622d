import pytest

from sim.study.loading.load import load


def values(study):
    return [tuple(cell.values.values()) for cell in study.cells]


def test_sweeps_cross_and_a_single_value_pins(mine):
    assert values(load(mine, ["problem.mean=range(0,0.35,0.1)", "problem.n=5"])) == [
        (5, 0),
        (5, 0.1),
        (5, 0.2),
        (5, 0.3),
    ]


def test_cases_cross_with_the_sweep_and_may_set_their_sizes(mine):
    mine.write_text(mine.read_text() + "cases: [{problem.mean: 1, replications: 41}, {problem: {mean: 2}, block: 100}]")
    cells = load(mine).cells
    assert [(cell.problem.mean, cell.problem.n, cell.sizes.blocks) for cell in cells] == [
        (1, 10, 3),
        (1, 20, 3),
        (2, 10, 4),
        (2, 20, 4),
    ]
    assert [cell.problem.mean for cell in load(mine, ["problem.mean=7"]).cells] == [7, 7]


def test_interpolations_follow_the_sweep(mine):
    mine.write_text(mine.read_text().replace("0.5", "'${problem.n}'"))
    assert [cell.estimator_specs["shrunk"]["factor"] for cell in load(mine).cells] == [10, 20]


def test_colliding_keys_keep_their_whole_names():
    study = load("policy_fixed", ["~cases", "problem.reward.beta=0.5,1", "estimators.nwlcb.beta=0.5,1"])
    assert list(study.columns.values()) == ["shift", "n", "problem.reward.beta", "estimators.nwlcb.beta"]


def test_run_name_changes_only_with_what_is_computed(mine):
    def name(*overrides):
        return load(mine, overrides).run_name

    assert name() == name("jobs=2", "backend=dask", "seed=0") == "mine"
    assert name("seed=1", "problem.n=5") == name("problem.n=5", "seed=1") != name("seed=1") != "mine"


def test_spelling_does_not_change_a_key(mine):
    plain, spelt = load(mine, ["problem.n=1000"]), load(mine, ["problem.n=1e3", "problem.mean=0"])
    assert plain.cells[0].keys == spelt.cells[0].keys


def test_a_users_file_wins_over_a_packaged_study_of_its_name(mine):
    mine.rename("ate_mse.yaml")
    assert list(load("ate_mse.yaml").cells[0].keys) == ["mean", "shrunk"]
    assert "pessi" in load("ate_mse").cells[0].keys


def test_a_study_can_extend_a_packaged_one_and_replace_a_part(write):
    write("more.yaml", "defaults: [ate_mse]\nestimators: {spe: null, pessi: {rule: {_target_: sim.ate.Capped}}}")
    study = load("more.yaml")
    assert study.report.name == "ate_mse_report.py"
    assert "spe" not in study.cells[0].keys
    assert study.cells[0].estimator_specs["pessi"]["rule"] == {"_target_": "sim.ate.Capped"}


def test_what_a_file_sets_pins_the_axes_and_cases_that_it_inherits(mine, write):
    assert values(load(write("pin.yaml", "defaults: [mine]\nproblem: {n: 500}"))) == [(500,)]
    assert {
        cell.problem.beta
        for cell in load(write("rough.yaml", "defaults: [policy_rates]\nproblem: {beta: 0.7}"), ["~expand"]).cells
    } == {0.7}


def test_a_users_shift_replaces_the_swept_ones(write):
    write("own.yaml", "defaults: [policy_fixed]\nproblem: {shift: {_target_: sim.policy.shifts.Cells}}")
    for study in (load("own.yaml"), load("policy_fixed", ["problem.shift._target_=sim.policy.shifts.Cells"])):
        assert "shift" not in study.columns
        assert {type(cell.problem.shift).__name__ for cell in study.cells} == {"Cells"}


def test_pins_merge_cases_and_labels_pick_them():
    pins = ["problem.dim=1", "problem.alpha=1", "problem.beta=0.6", "problem.arms=2"]
    assert len(load("policy_rates", ["~expand", *pins]).cells) == 1
    assert [
        cell.problem.tails
        for cell in load("ate_intervals", ["case='heavy tails',clusters", "problem.shift_sd=0"]).cells
    ] == ["student", "gaussian"]
    assert {
        cell.problem.sigma for cell in load("policy_coverage", ["problem=cell_family", "problem.sigma=0.3"]).cells
    } == {0.3}


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("ate_mse problem.shfit=1", "did you mean 'shift'"),
        ("ate_mse +problem.shfit=1", "did you mean 'shift'"),
        ("ate_mse n=96", "did you mean 'problem.n'"),
        ("ate_mse shift=0.5", "problem.shift"),
        ("ate_mse replicatons=5", "did you mean 'replications'"),
        ("ate_mse estimators.pesi.rule.z=2", "did you mean 'pessi'"),
        ("ate_mse problem.n=abc", "problem.n='abc': must be a whole number"),
        ("ate_mse problem.n=48.5", "problem.n=48.5"),
        ("ate_mse problem.n=48,3", "problem.n=3"),
        ("ate_mse problem.shift=nan", "problem.shift=nan"),
        ("ate_mse problem.assignment=randon", "'random'"),
        ("ate_mse recipe=robst", "'robust'"),
        ("ate_mse replications=1,000", "replications takes one value"),
        ("ate_mse block=0", "block=0"),
        ("ate_mse jobs=0", "jobs=0"),
        ("ate_mse backend=slurm", "no such choice"),
        ("ate_mse problem.n", "KEY=VALUE"),
        ("ate_mse problem.n=range(10,2000) problem.shift=range(0,1,0.001)", "limit of 1,000,000"),
        ("ate_mse problem.n=range(0,1e15)", "limit of 1,000,000"),
        ("policy_rates problem.beta=2", "problem.beta=2"),
        ("policy_rates problem.n=3", "problem.n=3"),
        ("policy_rates problem.zeta=0", "problem.zeta=0"),
        ("policy_fixed reward=cusp", "did you mean 'cusps'"),
        ("policy_fixed problem.reward.beta=2", "problem.reward.beta=2"),
        ("policy_dro example.constant=7", "example.constant=7"),
        ("policy_coverage problem.sigma=0.3", "problem=rare_arm"),
        ("ate_intervals case=gausian", "did you mean 'gaussian'"),
        ("ate_msee", "did you mean 'ate_mse'"),
    ],
)
def test_a_mistake_stops_before_any_work(words, named, refused, tmp_path):
    assert named in refused("run", *words.split())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("words", ["ate_mse block=1e10", "mine.yaml block=1e11", "mine.yaml problem.n=1e13"])
def test_a_block_that_cannot_fit_is_refused(words, mine, refused):
    assert "GiB of memory" in refused("run", *words.split())


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("sweep:", "swep:", "did you mean 'sweep'"),
        ("mine.Shrunk", "mine.Shrank", "did you mean 'Shrunk'"),
        ("mine.Shrunk", "yours.Shrunk", "No module named 'yours'"),
        (", factor: 0.5", "", "factor"),
        ("0.5}", "0.5", "line"),
        ("block: 20", "block: 20\nblock: 5", "duplicate key"),
        ("0.5", "'${nothing}'", "nothing"),
    ],
)
def test_a_mistake_in_the_file_is_named(old, new, named, mine, refused):
    mine.write_text(mine.read_text().replace(old, new))
    assert named in refused("run", mine)
