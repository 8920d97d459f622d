from tests.experiments.changes import Flip, SpotCheck, as_good_as, overriding, rising, times

SPOT_CHECK = SpotCheck({"n": 2048, "cells": 8})
CLAIMS = [
    Flip("Upper bound", fails=times("nwlcb", rising(0.1))),
    Flip("Bayes floor falls", fails=overriding("problem.lipschitz=0.001")),
    Flip("below the floor", fails=times("greedy", 0.5)),
    Flip("flattens", fails=times("nwlcb", lambda cell: cell["n"] ** (-0.2 * cell["alpha"]))),
    Flip("One rule", fails=times("nwlcb", 2)),
    Flip("coin flip", fails=as_good_as("coin", "nwlcb")),
    Flip("fixed bandwidth", fails=as_good_as("fixed", "nwlcb")),
]
