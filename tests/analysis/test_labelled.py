import numpy as np
import pytest

from sim import InputError
from sim.analysis.labelled import LabelledTable


@pytest.fixture
def table(write):
    rows = [
        f"{x:.4f},{'north' if x * 1000 % 2 < 1 else 'south'},{'ab'[x > 0.5]}" for x in np.linspace(0, 1, 400).tolist()
    ]
    return str(write("mine.csv", "\n".join(["x,region,Kind", *rows])))


@pytest.mark.parametrize(("logger", "right"), [("uniform", 0.5), ("crude", 0.8), ("good", 0.96)])
def test_a_user_s_file_becomes_a_shifted_log_whose_reward_is_for_the_right_class(table, logger, right):
    logs, truth = LabelledTable(table, "kind", logger, sigma=0).sample(np.random.default_rng(0), 5)
    assert logs.contexts.shape == (5, 260, 3)
    assert (logs.rewards == (logs.actions == (logs.contexts[..., 0] > 0.5))).all()
    assert (truth.argmax(axis=2) == (logs.targets[..., 0] > 0.5)).all()
    assert logs.rewards.mean() == pytest.approx(right, abs=0.05)
    assert logs.contexts[..., 0].mean() > logs.targets[..., 0].mean() + 0.2


def test_bad_input_is_named(table):
    with pytest.raises(InputError, match="a file, or one of iris"):
        LabelledTable("absent.csv")
    with pytest.raises(InputError, match="no column 'label'"):
        LabelledTable(table).sample(np.random.default_rng(0), 1)
    with pytest.raises(InputError, match="from 2 to 100 classes"):
        LabelledTable(table, "x").sample(np.random.default_rng(0), 1)
