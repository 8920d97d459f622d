from tests.experiments.changes import Flip, SpotCheck, times

SPOT_CHECK = SpotCheck({"case": "d = 2, uniform logger"}, estimators=("nwlcb", "linlcb", "single"))
CLAIMS = [
    Flip("On labelled tables", fails=times("blend", 1.5), holds=times("blend", 0.5)),
    Flip("1.25 times", fails=times("blend", 1.5), holds=times("blend", 0.5)),
    Flip("Over all cases", fails=times("blend", 2)),
    Flip("10% above", fails=times("blend", 2), holds=times("blend", 0.5)),
]
