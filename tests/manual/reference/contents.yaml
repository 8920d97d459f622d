# The contents of the API reference: its pages, and the names in each of their sections.
pages:
  studies:
    title: Running a study
    about: Run a simulation study of your own functions, or one that is described in a YAML file.
    guides: "[Studies in Python](../simulate.md) and [Writing your own](../writing-your-own.md)"
    sections:
      Run: [sim.simulate, sim.run, sim.solve, sim.solving.Solution]
      Write an estimator: [sim.Estimate, sim.per_replication, sim.StandardScores]
      Choose where it runs: [sim.study.backends.Local, sim.study.backends.Dask]
      Errors: [sim.InputError]
  results:
    title: Reading the results
    about: Tabulate, plot and compare the results of a run, each with its Monte-Carlo error.
    guides: "[Studies in Python](../simulate.md) and [Verifying a rate](../rates.md)"
    sections:
      A finished run:
        - sim.load
        - sim.Run
        - sim.report.CellResult
        - sim.report.journal.Table
        - sim.Latex
        - sim.study.results.replay.Replay
      Monte-Carlo errors: [sim.report.Measured, sim.report.jackknife, sim.report.log_slope, sim.performance]
  reports:
    title: Writing a report
    about: Give a study its own figures, tables and claims.
    guides: "[Writing your own](../writing-your-own.md)"
    sections:
      The report: [sim.report.Report, sim.report.Source, sim.report.OURS, sim.report.Missing]
      Claims:
        - sim.report.at_most
        - sim.report.at_least
        - sim.report.between
        - sim.report.every
        - sim.report.some
        - sim.report.both
        - sim.report.Verdict
        - sim.report.said
      Figures: [sim.report.Plot, sim.report.Look, sim.report.label, sim.report.plain]
  effects:
    title: Estimating a treatment effect
    about: Combine your experiment with historical controls, and choose the rule that weighs the two.
    guides: "[Treatment effects](../effects.md)"
    sections:
      Analyse your data: [sim.ate.estimate, sim.ate.combine]
      The result:
        - sim.analysis.effect.result.Result
        - sim.analysis.effect.diagnostics.Diagnostics
        - sim.analysis.effect.diagnostics.DataDiagnostics
        - sim.analysis.effect.diagnostics.SingleStageDiagnostics
      Weight rules:
        - sim.ate.Pessimistic
        - sim.ate.NonPessimistic
        - sim.ate.Lasso
        - sim.ate.Fixed
        - sim.ate.Capped
        - sim.ate.Minimax
      Weight rules from the wider literature:
        - sim.ate.Pretest
        - sim.ate.SoftThreshold
        - sim.ate.PowerPrior
        - sim.ate.Commensurate
        - sim.ate.RobustMap
        - sim.ate.SelfAdapting
      What a rule is given:
        - sim.ate.BaseEstimates
        - sim.ate.ArmMeans
        - sim.ate.difference
        - sim.ate.log_ratio
        - sim.ate.log_odds_ratio
  trials:
    title: Simulating experiments
    about: The problems and estimators that a study of treatment effects can name as a `_target_`.
    guides: "[Studies and config keys](../studies.md)"
    sections:
      Single-stage experiments:
        - sim.ate.Trial
        - sim.ate.PowerTrial
        - sim.ate.CurvedTrial
        - sim.ate.UnevenTrial
        - sim.ate.Samples
      Sequential experiments:
        - sim.ate.MarketTrial
        - sim.ate.Ridesharing
        - sim.ate.fit_market
        - sim.ate.Market
        - sim.ate.Days
      Estimators:
        - sim.ate.Recipe
        - sim.ate.Weighted
        - sim.ate.Customary
        - sim.ate.BoundedBias
        - sim.ate.Efficient
        - sim.ate.Oracle
        - sim.ate.LocalPessimistic
        - sim.ate.difference_in_means
  policies:
    title: Learning a policy
    about: Learn from your log which action to take, and choose or write the learner.
    guides: "[A policy, from a log](../policies.md)"
    sections:
      Analyse your data: [sim.policy.advise, sim.policy.NWLCB]
      The result:
        - sim.policy.Advice
        - sim.policy.evaluation.value.Value
        - sim.policy.evaluation.shift.Shift
        - sim.analysis.policy.result.Diagnostics
        - sim.analysis.policy.fitted.FittedConstants
      Learners:
        - sim.policy.Blend
        - sim.policy.TunedRule
        - sim.policy.PaperRule
        - sim.policy.LinLCB
        - sim.policy.GaussianProcessLCB
        - sim.policy.ExtraTrees
        - sim.policy.BestSingleAction
        - sim.policy.peers.PerArm
      Write a learner: [sim.policy.Learner, sim.policy.Model, sim.policy.Assessment]
  logs:
    title: Simulating logs
    about: The problems, their parts and the estimators that a study of policies can name as a `_target_`.
    guides: "[Studies and config keys](../studies.md) and [Verifying a rate](../rates.md)"
    sections:
      Problems:
        - sim.policy.Contextual
        - sim.policy.CellFamily
        - sim.policy.worst_case_grid
        - sim.policy.WeakSignal
        - sim.policy.AdaptiveLog
        - sim.policy.classification.Classification
        - sim.analysis.labelled.LabelledTable
        - sim.policy.dro.Example
      Rewards:
        - sim.policy.rewards.Cusps
        - sim.policy.rewards.Series
        - sim.policy.rewards.Bumps
        - sim.policy.rewards.Waves
        - sim.policy.rewards.Flat
      Shifts:
        - sim.policy.shifts.NoShift
        - sim.policy.shifts.Nested
        - sim.policy.shifts.Polynomial
        - sim.policy.shifts.Outside
        - sim.policy.shifts.Cells
      Loggers:
        - sim.policy.loggers.uniform
        - sim.policy.loggers.BestArm
        - sim.policy.loggers.RareArm
        - sim.policy.loggers.Mostly
      Noise: [sim.noise.Noise]
      Estimators:
        - sim.policy.LocalPolicy
        - sim.policy.SharpPolicy
        - sim.policy.TunedPolicy
        - sim.policy.LearnedPolicy
        - sim.policy.coin_flip
        - sim.policy.peers.copy_logger
      What an estimator is given, and returns: [sim.policy.Logs, sim.policy.logs.Decisions]
  bandits:
    title: Simulating bandits
    about: The problems and rules of the two studies of multi-armed bandits.
    guides: "[Multi-armed bandits](../methods/bandits.md)"
    sections:
      Problems: [sim.bandit.OfflineBandit, sim.bandit.OnlineBandit]
      Rules: [sim.bandit.Confidence, sim.bandit.Counts, sim.bandit.radius]

# Second names, each with the name under which it is described.
synonyms:
  sim.ate.Estimate: sim.Estimate
  sim.report.Latex: sim.Latex
  sim.report.Run: sim.Run

# Classes whose instances a user is handed, and does not make. So is any whose docstring lists "Attributes".
handed_out:
  - sim.InputError
  - sim.policy.Learner
  - sim.report.CellResult
  - sim.report.Measured
  - sim.report.Missing
  - sim.report.journal.Table
  - sim.study.results.replay.Replay

# Methods, properties and arguments that are for the package's own use: of every class, or of the one named.
internal:
  every class: [compile, of, p_value, pool, posterior, replication_bytes]
  Advice: [display, paragraphs]
  Assessment: [from_data, joined, take]
  BaseEstimates: [adaptive_shape, in_large_samples, shape]
  Bumps: [cell_count, locate]
  CellFamily: [size]
  CellResult: [relative_error]
  Days: [efficient]
  InputError: [with_flags]
  Logs: [fit, in_balls]
  MarketTrial: [dynamics, history_dynamics, history_push, schedule, treatment_push]
  Recipe: [jackknifes, key, learns_from_history, options, robust]
  Replay: [outcome]
  Report: [claims, figures, findings, tables]
  Result: [balance_display, formatter, scale]
  Run: [labels, require_blocks, require_estimators, require_metric]
  Samples: [coefficients, df, efficient, scores]
  Shift: [measured]
  Weighted: [effective_rule]
