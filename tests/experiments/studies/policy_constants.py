from tests.experiments.changes import Flip, SpotCheck, plus, rising, times

SPOT_CHECK = SpotCheck({"n": 1024, "cells": 1})
CLAIMS = [
    Flip("With C = 2σ", fails=plus("lemma", 0.001, "miss")),
    Flip("too little", fails=times("wrong_beta", rising(-0.2))),
    Flip("too much", fails=times("wrong_beta", rising(-0.2))),
]
