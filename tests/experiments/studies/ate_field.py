from tests.experiments.changes import Flip, SpotCheck, as_good_as, mapped, plus, times

SPOT_CHECK = SpotCheck({"shift_sd": 2})
CLAIMS = [
    Flip("gains more than Pessi", fails=times("sam", 2, "mse")),
    Flip("customary interval", fails=as_good_as("pretest", "edo")),
    Flip("calibrated interval", fails=as_good_as("pessi", "pretest")),
    Flip("0.2 of EDO's MSE", fails=times("prognostic", 2, "width")),
    Flip("at least 94%", fails=plus("prognostic", -0.02, "coverage")),
    Flip("at most 3%", fails=times("prognostic", 1.05, "mse")),
    Flip("twice what Pessi gains", holds=times("local_pessi", 0.8, "mse")),
    Flip("chosen on the other", holds=mapped("local_pessi", "coverage", lambda value, cell: 0.95)),
]
