"""The words and the order of results/report.html. Its numbers come from the findings in the studies' reports."""

from sim.report.front import Chapter, FrontPage

POLICIES = Chapter(
    "Learning a policy from a log",
    citation="Fan, Han, Lv, Xu and Zhou, “Offline Contextual Bandits with Covariate Shift”. The paper has no "
    "experiments, so every instance here is ours.",
    about="A log records people, the action that each was given, and the reward. The task is to choose actions for a "
    "different population. The paper's rule, NW-LCB (Nadaraya–Watson lower confidence bound), averages the rewards of "
    "similar people and takes the action whose lower bound is highest. Its loss, SubOpt, is the mean reward that it "
    "gives up against the best action. Theorem 1 says how fast the worst-case SubOpt falls as the log grows, and that "
    "no rule can be faster.",
    studies=("policy_dro", "policy_constants", "policy_rates", "policy_coverage"),
    summary=("policy_rates", "policy_coverage"),
    figure=("policy_rates", "headline"),
    terms={
        "Context, arm": "A person's d covariates, and an action.",
        "Source, target": "The population of the log, and the one that the policy is for.",
        "Logger, ζ": "What chose the log's actions, and the least chance that it gives to the best one.",
        "Transfer exponent α": "How thinly the log covers the target. It is 0 if every region of the target has its "
        "share of rows, up to a constant.",
        "Smoothness β": "The mean reward changes by at most a constant times distance^β.",
        "Greedy": "NW-LCB without its pessimism: it takes the action whose estimate is highest.",
        "Floor": "The exact Bayes risk on our hard instances. No rule's worst case can be below it.",
        "Ceiling": "The bound on NW-LCB's SubOpt that follows from Lemma 1: twice the width of the best arm's bound.",
        "Slope": "Of SubOpt against the log's size n, on logarithmic axes. The theorem's is −β / (2β + α + d), up to "
        "logarithms, so we fit a rule's against n / log n. Against n itself it is about a tenth flatter.",
    },
)

EFFECTS = Chapter(
    "Combining an experiment with history",
    citation="Li, Shi, Wen, Sui, Qin, Lai and Zhu, “Combining Experimental and Historical Data for Policy "
    "Evaluation”. We test the slides of the authors' talk, and name each by its title.",
    about="A small experiment estimates a treatment's effect. Earlier controls, the history, can make that more "
    "precise, but may be biased. EDO uses the experimental data only, and SPE, the semiparametrically efficient "
    "estimator, assumes that there is no bias. NonPessi gives the history the weight that minimises "
    "the estimated mean squared error (MSE). Pessi, the authors' pessimistic estimator, does so with an upper bound "
    "on the bias, and so borrows less.",
    studies=("bandit_online", "bandit_offline", "ate_regimes", "ate_mse", "ate_sequential", "ate_intervals"),
    summary=("ate_mse", "ate_intervals"),
    figure=("ate_mse", "headline"),
    terms={
        "Greedy, UCB, LCB": "Rules for a bandit, with which the slides introduce pessimism. They pull the arm with the "
        "highest mean, upper confidence bound or lower confidence bound.",
        "Regret": "The mean reward that is lost by not pulling the best arm.",
        "Shift, bias": "How far the history's outcomes are from those of the experiment's controls. A bias in “sd” is "
        "in standard deviations of its own estimate.",
        "Regimes": "A bias is small up to 1 sd, moderate up to √(log n) sd for an experiment of n rows, and large "
        "beyond.",
        "SPE": "The semiparametrically efficient estimator of Li, Miao, Lu and Zhou (2023), which assumes no bias.",
        "Lasso": "A weight that minimises the variance plus a penalty λ on the bias (Cheng and Cai 2021).",
        "Oracle": "The weight of least MSE. It needs the true bias, so it is only a yardstick.",
        "Wald interval": "The estimate ± 1.96 standard errors, as if the weight had not been chosen from the data.",
        "Calibrated interval": "Ours. It is lengthened until it covers at every bias.",
        "Capped, Minimax": "Our weights. Capped gains most at zero bias with no worse a worst case than Pessi's. "
        "Minimax has the least worst-case ratio to the oracle's MSE.",
        "Bounded bias": "Our interval for a user who can state how large the bias may be.",
    },
)

ADDITIONS = Chapter(
    "Our additions",
    about="These studies ask what neither paper does. No verdict here counts for or against one.",
    studies=("policy_fixed", "policy_peers", "ate_robustness", "ate_designs", "ate_power", "ate_field"),
)

front_page = FrontPage(
    "Does pessimism pay? Two papers, tested by simulation",
    lead="Both papers decide from data that is already collected, and both advise the same caution: judge each option "
    "by the worst that the data allows. We simulated their claims. Every result on this page is computed by the run "
    "that wrote it.",
    chapters=(POLICIES, EFFECTS, ADDITIONS),
)
