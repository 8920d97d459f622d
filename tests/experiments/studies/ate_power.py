from tests.experiments.changes import Flip, SpotCheck, plus, times

SPOT_CHECK = SpotCheck({"n": 40})
CLAIMS = [
    Flip("Pessi needs fewer", fails=times("pessi", 0.9, "rejection")),
    Flip("stated bound", fails=times("bounded", 0.85, "rejection")),
    Flip("type-I", fails=plus("minimax", 0.03, "rejection")),
]
