from tests.experiments.changes import Flip, SpotCheck, plus, times

SPOT_CHECK = SpotCheck({"c": 0.25, "rival_pulls": 5})
CLAIMS = [
    Flip("Hoeffding", fails=plus("lcb", 0.01, "miss")),
    Flip("Greedy's regret", fails=plus("greedy", 0.01, "over_greedy_bound")),
    Flip("LCB's regret", fails=plus("lcb", 0.01, "over_lcb_bound")),
    Flip("only the best arm's", fails=times("greedy", 0)),
    Flip("Pessimism wins", fails=plus("lcb", 0.1, "regret")),
]
