from tests.experiments.changes import Flip, SpotCheck, overriding, rising, times

SPOT_CHECK = SpotCheck({"n": 48, "regime": "moderate"})
CLAIMS = [
    Flip("efficiency bound", fails=times("nonpessi", 1.3)),
    Flip("Zero bias: Pessi", fails=times("pessi", rising(0.07))),
    Flip("Zero bias: SPE", fails=times("spe", 1.2)),
    Flip("Small bias: NonPessi", fails=times("nonpessi", 1.4)),
    Flip("Small bias: Pessi", fails=times("pessi", 2.5)),
    Flip("Small bias: SPE", fails=times("spe", 1.2)),
    Flip("may be worse", fails=times("nonpessi", 0.8)),
    Flip("Moderate bias: Pessi", fails=times("pessi", 1.1)),
    Flip("oracle beats", fails=times("oracle", 1.2)),
    Flip("Large bias: NonPessi", fails=times("nonpessi", 1.1)),
    Flip("Large bias: Pessi", fails=times("pessi", 1.1)),
    Flip("Large bias: EDO", fails=times("edo", 1.2)),
    Flip("Minimax", fails=times("minimax", 1.15)),
    Flip("Capped's worst", fails=overriding("estimators.capped.rule.cap=1.2")),
    Flip("Capped attains", fails=overriding("estimators.capped.rule.cap=1.02")),
]
