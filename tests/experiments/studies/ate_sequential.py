from tests.experiments.changes import Flip, SpotCheck, plus, times

SPOT_CHECK = SpotCheck({"history_days": 30})
CLAIMS = [
    Flip("stays robust", fails=times("pessi", 1.2)),
    Flip("Without a shift", fails=times("pessi", 1.2)),
    Flip("default interval", fails=times("edo", 0.9, "coverage")),
    Flip("As a control", fails=times("naive", 0.1)),
    Flip("to a third", fails=times("edo_exogenous", 3)),
    Flip("within 5%", fails=plus("edo_exogenous", 0.1, "bias")),
    Flip("at least 94%", fails=times("edo_exogenous", 0.9, "coverage")),
]
