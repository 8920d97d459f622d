"""How the policy studies name and draw their estimators."""

from sim.report.looks import BLACK, BLUE, GREEN, GREY, ORANGE, PINK, RED, SKY, Look

LOOKS = {
    "nwlcb": Look("NW-LCB", BLUE, "o"),
    "greedy": Look("Greedy", ORANGE, "^"),
    "sharp": Look("Sharp (ours)", GREEN, "D"),
    "fixed": Look("Fixed bandwidth", PINK, "v"),
    "coin": Look("Coin flip", GREY, "s"),
    "floor": Look("Bayes floor", BLACK, dashes="--"),
    "ceiling": Look("NW-LCB's ceiling", BLUE, dashes=":"),
    "forest": Look("Random forest", GREEN, "D"),
    "boosting": Look("Boosting", RED, "X"),
    "knn": Look("k-NN", SKY, "P"),
    "logger": Look("Copy the logger", GREY, "s"),
}
