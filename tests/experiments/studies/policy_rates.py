from tests.experiments.changes import Flip, SpotCheck, overriding, rising, times

SPOT_CHECK = SpotCheck({"n": 8192, "cells": 8})
CLAIMS = [
    Flip("at most 0.05 flatter", fails=times("nwlcb", rising(0.1))),
    Flip("ceiling that Lemma 1", fails=times("nwlcb", rising(-0.1), "ceiling")),
    Flip("below that ceiling", fails=times("nwlcb", 10, "subopt")),
    Flip("Bayes floor falls", fails=overriding("problem.n=64,4096", "problem.sigma=0.001", "problem.dim=1")),
    Flip("below the floor", fails=times("sharp", 0.5)),
    Flip("flattens", fails=times("nwlcb", lambda cell: cell["n"] ** (-0.2 * cell["alpha"]))),
    Flip("2.5 times", fails=times("sharp", 1.5)),
    Flip("at most 0.6", fails=times("sharp", 2)),
]
