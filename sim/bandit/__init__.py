"""Multi-armed bandits with Bernoulli rewards: greedy, UCB and LCB, offline and online."""

from sim.bandit.problems import OfflineBandit, OnlineBandit
from sim.bandit.rules import Confidence, Counts, radius

__all__ = ["Confidence", "Counts", "OfflineBandit", "OnlineBandit", "radius"]
