from tests.experiments.changes import Flip, SpotCheck, plus, times

SPOT_CHECK = SpotCheck({"case": "gaussian"})
CLAIMS = [
    Flip("Wald interval has nominal", holds=plus("pessi_wald", 0.04, "coverage")),
    Flip("Wald interval is narrower", fails=times("pessi_wald", 1.1, "width")),
    Flip("Every rule's calibrated", fails=times("capped", 0.97, "coverage")),
    Flip("no wider than EDO's", fails=times("pessi", 1.1, "width")),
    Flip(
        "under covariate shift", fails=times("lasso", lambda cell: 1 - 0.05 * (cell["case"] == "clusters"), "coverage")
    ),
    Flip("bounded-bias", fails=times("bounded", 0.97, "coverage")),
]
