from tests.experiments.changes import Flip, SpotCheck, rising, times

SPOT_CHECK = SpotCheck({"n": 256, "cells": 4})
CLAIMS = [
    Flip("At every ζ", fails=times("nwlcb", rising(0.2))),
    Flip("One constant", fails=times("nwlcb", lambda cell: (cell["zeta"] or 1) ** -0.3, "ceiling")),
    Flip("no harder in itself", fails=times("greedy", lambda cell: (cell["zeta"] or 1) ** -0.5)),
    Flip("Pessimism is free", holds=times("nwlcb", lambda cell: (cell["zeta"] or 1) ** 0.42)),
    Flip("almost never", fails=times("greedy", rising(-0.5))),
]
