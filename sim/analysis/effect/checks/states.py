"""Check a user's claim that the treatment cannot move some states of a sequential experiment."""

from collections.abc import Sequence

from sim.analysis.effect.frames import Pair
from sim.ate.sequential.days import Days
from sim.ate.sequential.exogeneity import movement_p_values
from sim.errors import InputError, argument, suggest

# A wrong claim biases the answer, and the test has little power in a month of days. So these are not very strict.
_REFUSED_BELOW = 0.01
_DOUBTED_BELOW = 0.1


def columns_of(pair: Pair, names: Sequence[str]) -> list[int]:
    """The places of the named states among the design's columns. A categorical state has one for each indicator."""
    for name in names:
        if name not in pair.roles.covariates:
            raise InputError(
                f"{argument('exogenous', name)} is not among the {argument('covariates')}, which are the states; "
                f"{suggest(name, pair.roles.covariates)}"
            )
    owners = [name for name, levels in pair.design.levels.items() for _ in range(1 if levels is None else len(levels))]
    return [place for place, owner in enumerate(owners) if owner in names]


def check_exogenous(pair: Pair, data: Days, columns: Sequence[int]) -> list[str]:
    """Refuse the claim if the treatment evidently moves one of these columns. If it seems to, return a caution."""
    if not columns:
        return []
    p_values = len(columns) * movement_p_values(data.states[0], data.treated[0])[list(columns)]
    name, p_value = pair.design.names[columns[int(p_values.argmin())]], p_values.min()
    if p_value < _REFUSED_BELOW:
        raise InputError(
            f"{pair.experiment.source}: the treatment moves {name!r} at later steps (p = {p_value:.1g}), so part of "
            f"its effect would be lost; leave that state out of {argument('exogenous')}"
        )
    if p_value < _DOUBTED_BELOW:
        return [
            f"The treatment seems to move {name} (p = {p_value:.2g}), which was declared exogenous. That may be "
            "chance. Keep the declaration only if you know that it cannot; otherwise part of the effect is lost."
        ]
    return []
