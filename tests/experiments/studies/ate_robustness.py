from tests.experiments.changes import Flip, SpotCheck, plus, times

SPOT_CHECK = SpotCheck({"case": "shift and wrong outcome"})
CLAIMS = [
    Flip("Double robustness", fails=plus("edo", 0.1, "bias")),
    Flip("With the density ratio", fails=plus("history_reweighted", 0.1, "bias")),
    Flip("Without reweighting", holds=times("history", 0, "bias")),
    Flip("Control", fails=times("edo", 0, "bias")),
    Flip("Lasso", fails=times("lasso", lambda cell: 1 - 0.6 * (cell["penalty"] == 0.8))),
]
