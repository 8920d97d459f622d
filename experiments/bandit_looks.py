"""How the bandit studies name and draw their rules."""

from sim.report.looks import BLUE, GREEN, ORANGE, Look

LOOKS = {"lcb": Look("LCB", BLUE, "o"), "greedy": Look("Greedy", ORANGE, "^"), "ucb": Look("UCB", GREEN, "D")}
