"""The estimands that an analysis offers. Ratios are estimated as logarithms, and reported as ratios."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.special import expit, logit

from sim.ate.combining.estimands import Estimand, difference, log_odds_ratio, log_ratio

EstimandName = Literal["difference", "ratio", "odds_ratio"]


@dataclass(frozen=True, kw_only=True)
class Scale:
    """An estimand, which is link(treated mean) − link(untreated mean), and how to report it."""

    noun: str
    estimand: Estimand
    link: Any
    inverse_link: Any
    is_ratio: bool

    def reported(self, effect: Any) -> Any:
        """An estimate or an end of an interval, as people report it."""
        with np.errstate(over="ignore"):  # an interval may have no upper end to speak of
            return np.exp(effect) if self.is_ratio else effect

    @property
    def no_effect(self) -> int:
        """What is reported if the treatment does nothing."""
        return 1 if self.is_ratio else 0


SCALES: dict[EstimandName, Scale] = {
    "difference": Scale(noun="effect", estimand=difference, link=float, inverse_link=float, is_ratio=False),
    "ratio": Scale(noun="ratio", estimand=log_ratio, link=np.log, inverse_link=np.exp, is_ratio=True),
    "odds_ratio": Scale(noun="odds ratio", estimand=log_odds_ratio, link=logit, inverse_link=expit, is_ratio=True),
}
