from tests.experiments.changes import Flip, overriding

SPOT_CHECK = None  # nothing is simulated
CLAIMS = [
    Flip("(3) ties", fails=overriding("example.constant=0.5")),
    Flip("(2) is 0", fails=overriding("example.low=0.01")),
    Flip("transfer exponent", fails=overriding("nested.side=0.9")),
]
