from tests.experiments.changes import Flip, SpotCheck, plus, times

SPOT_CHECK = SpotCheck({"case": "6 treated of 100"}, ("edo", "spe", "pessi"))
CLAIMS = [
    Flip("in every design", fails=times("pessi", 0.97, "coverage")),
    Flip("With Gaussian noise", fails=times("pessi", 0.98, "coverage")),
    Flip("on one side", fails=plus("pessi", 0.04, "too_high")),
    Flip("other weight rules", fails=times("capped", 0.97, "coverage")),
    Flip("History and SPE", fails=times("spe", 0.97, "coverage")),
    Flip("bounded-bias", fails=times("bounded", 0.97, "coverage")),
]
