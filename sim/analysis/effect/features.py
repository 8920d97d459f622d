"""The covariates as a user's learner sees them: a data frame of the experiment's rows, then the history's."""

from typing import Any

import numpy as np
import pandas as pd

from sim.analysis.effect.frames import Pair
from sim.files.columns import Labels


def features_for(learner: Any, pair: Pair) -> pd.DataFrame:
    """A plain regressor gets standardised columns. A pipeline prepares its own, so it gets them in their units.

    Labels become indicators, unless the pipeline picks or encodes columns itself.
    """
    from sklearn.compose import ColumnTransformer
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder

    parts = [learner, *learner.get_params().values()]
    if any(isinstance(part, ColumnTransformer | OneHotEncoder | OrdinalEncoder | TargetEncoder) for part in parts):
        return pd.DataFrame({name: _as_given(pair, name) for name in pair.roles.covariates})
    matrices = [pair.covariates, pair.history_covariates]
    if any(isinstance(part, Pipeline) for part in parts):
        matrices = [pair.design.matrix(table) for table in (pair.experiment, pair.history)]
    return pd.DataFrame(np.hstack(matrices).T, columns=pair.design.names)


def _as_given(pair: Pair, name: str) -> Any:
    """One covariate in both samples, with one spelling for each of its labels."""
    tables = pair.experiment, pair.history
    if not isinstance(pair.experiment.columns[name], Labels):
        return np.concatenate([table.numbers(name) for table in tables])
    spellings = pair.design.levels[name] or {}
    columns = [table.labels(name) for table in tables]
    return np.concatenate([np.array([spellings[key] for key in labels.keys])[labels.codes] for labels in columns])
