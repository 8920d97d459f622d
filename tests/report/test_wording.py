from math import nan

import numpy as np
import pytest

from sim.report import Measured, at_least, at_most, between, both, every, said, some
from sim.report.wording import sentence

ONE = Measured.mean_of(np.arange(20), np.ones(20), np.tile([0.9, 1.1], 10))  # 1 ± 0.023
LOW, HIGH = at_least("the power", 0.7, 0.8), at_least("the power", 0.9, 0.8)


@pytest.mark.parametrize(
    ("verdict", "evidence"),
    [
        (at_most("the ratio", ONE, 0.9), "The ratio is 1.00 (± 0.02), above the limit of 0.9."),
        (
            at_most("the ratio", ONE, 1.03),
            "The ratio is 1.00 (± 0.02), which is not precise enough to judge against the limit of 1.03.",
        ),
        (at_most("mse", 1.01401, 1.01404), "mse is 1.01401, within the limit of 1.01404."),
        (at_most("it", nan, 1), "It is nan, which cannot be judged against the limit of 1."),
        (between("β", -0.3, -0.5, 0), "β is −0.3, inside the range from −0.5 to 0."),
        (
            at_least("it", Measured.unpaired(0.925, 0.002), 0.945, percent=True),
            "It is 92.5% (± 0.2), but it takes 20 blocks to judge that against the minimum of 94.5%.",
        ),
        (every([LOW, LOW]), f"{LOW.evidence} That is the worst of 2 cases, and they all fail."),
        (every([HIGH, LOW, HIGH]), f"{LOW.evidence} That is the worst of 3 cases: 2 hold and 1 fails."),
        (every([HIGH, HIGH]), f"{HIGH.evidence} That is the closest of 2 cases, and they all hold."),
        (some([LOW, LOW]), f"{LOW.evidence} No other case comes closer."),
        (
            both(LOW, HIGH),
            "The power is 0.7, below the minimum of 0.8. The power is 0.9, which meets the minimum of 0.8.",
        ),
    ],
)
def test_evidence_is_in_sentences(verdict, evidence):
    assert verdict.evidence == evidence


def test_a_name_keeps_its_case_at_the_start_of_a_sentence():
    assert [sentence(text) for text in ("at n = 4", "nwlcb wins", "Done.")] == ["At n = 4.", "nwlcb wins.", "Done."]


def test_large_numbers_are_written_out():
    assert [said(12345.0), said(Measured.unpaired(12345.6, 31))] == ["12,345", "12,346 (± 31)"]
