from tests.experiments.changes import Flip, SpotCheck, times

SPOT_CHECK = SpotCheck({"rounds": 100})
CLAIMS = [
    Flip("Optimism wins", fails=times("ucb", 5)),
    Flip("grows more slowly", fails=times("ucb", lambda cell: cell["rounds"])),
]
