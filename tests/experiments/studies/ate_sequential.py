from tests.experiments.changes import Flip, SpotCheck, times

SPOT_CHECK = SpotCheck({"history_days": 30})
CLAIMS = [
    Flip("stays robust", fails=times("pessi", 1.2)),
    Flip("Without a shift", fails=times("pessi", 1.2)),
    Flip("default interval", fails=times("edo", 0.9, "coverage")),
    Flip("Control", fails=times("naive", 0.1)),
]
