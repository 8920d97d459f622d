# A labelled table as a bandit with covariate shift. `table` may be a file, whose classes are in the column `label`.
_target_: sim.analysis.labelled.LabelledTable
table: digits
label: label
logger: uniform
