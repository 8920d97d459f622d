from tests.experiments.changes import Flip, SpotCheck, times

SPOT_CHECK = SpotCheck({"dim": 1}, estimators=("nwlcb", "knn", "logger"))
CLAIMS = [
    Flip("at most half", fails=times("nwlcb", 4)),
    Flip("1.3 times", fails=times("nwlcb", 2)),
    Flip("geometric", fails=times("knn", 0.2)),
]
