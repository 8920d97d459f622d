"""How the packaged methods are drawn, on an analysis's page and in the studies."""

from sim.analysis.effect.methods import METHODS
from sim.report.looks import BLUE, GREEN, GREY, OLIVE, ORANGE, PINK, RED, SKY, Look

# A method that is missing here gets a colour and a marker that are not in use.
_COLOUR_AND_MARKER = {
    "edo": (GREY, "s"),
    "history": (OLIVE, "p"),
    "spe": (GREEN, "D"),
    "lasso": (PINK, "v"),
    "nonpessi": (ORANGE, "^"),
    "pessi": (BLUE, "o"),
    "capped": (SKY, "P"),
    "minimax": (RED, "X"),
    "bounded": (OLIVE, "<"),
}

METHOD_LOOKS = {name: Look(method.label, *_COLOUR_AND_MARKER.get(name, ())) for name, method in METHODS.items()}
