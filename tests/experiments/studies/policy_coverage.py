from tests.experiments.changes import Flip, SpotCheck, mapped, rising, times

SPOT_CHECK = SpotCheck({"n": 128, "cells": 4})
CLAIMS = [
    Flip("at every ζ", fails=times("nwlcb", rising(0.2))),
    Flip(
        "stronger reading",
        holds=mapped(
            "nwlcb", "subopt", lambda value, cell: (cell["zeta"] * cell["n"]) ** -0.5 if cell["zeta"] else value
        ),
    ),
    Flip("almost never", fails=times("greedy", rising(-0.5))),
]
