from tests.experiments.changes import Flip, SpotCheck, rising, times

SPOT_CHECK = SpotCheck({"n": 256})
CLAIMS = [
    Flip("Fixed instances", fails=times("nwlcb", rising(0.6))),
    Flip("nested", fails=times("nwlcb", lambda cell: cell["n"] ** (0.6 * (cell["shift"] == "nested")))),
    Flip("outside", fails=times("nwlcb", rising(-0.2))),
]
