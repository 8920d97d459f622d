from tests.experiments.changes import Flip, SpotCheck, times

SPOT_CHECK = SpotCheck({"shift": 0.5})
CLAIMS = [
    Flip("typical small", fails=times("spe", 1.3)),
    Flip("typical moderate", fails=times("pessi", 1.1)),
    Flip("typical large", fails=times("edo", 1.1)),
    Flip("Without a shift", fails=times("pessi", 1.1)),
    Flip("never worse", holds=times("pessi", 0.9)),
]
