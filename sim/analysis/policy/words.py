"""The parts of the advice as sentences."""

from collections.abc import Mapping

from sim.files.text import rounding
from sim.policy.evaluation.shift import Shift
from sim.policy.evaluation.value import Value

Z_95 = 1.96
LEAST_SHOWN_SHARE = 0.005  # a smaller one would be printed as 0%
_NO_SHIFT = 0.95  # an effective share above this is no shift to speak of
_MOST_DRIVERS, _MINOR_DRIVER = 4, 0.2  # a minor column changes less than this share of what the first does


def value_in_words(target: Value, log: Value, log_rows: int, *, net: bool) -> str:
    """The value for the targets, then for the log's population. `net` says that there are costs."""
    rows = f"the log's {log_rows:,} rows"
    if log.rows < log_rows:
        rows = f"{log.rows:,} of {rows}"
    words = (
        f"On the targets, the policy should earn {_interval(target.policy, target.policy_se)} on average"
        f"{', after costs' if net else ''}. That is {_difference(target.gain, target.gain_se)} than the logger would. "
        f"On rows like the log's, it should earn {_interval(log.policy, log.policy_se)}, where the logger earned "
        f"{rounding(10 * log.policy_se)(log.logger)}. Brackets hold 95% intervals, by cross-validation on {rows}."
    )
    if target.untried > LEAST_SHOWN_SHARE:
        words += (
            f" For {target.untried:.0%} of the targets, the logger never tried the chosen action in such a context. "
            "Its worth there is unknown, and is counted as no gain."
        )
    return words


def personalising_in_words(target: Value, only_action: str | None) -> str:
    """The policy beside the best single action. `only_action` is the one that all targets get, if there is one."""
    if only_action is not None:
        return f"Personalising gains nothing that this log can show: every target gets {only_action!r}."
    if target.gain_over_single == target.gain_over_single_se == 0:
        return f"For these targets, the policy is the same as the best single action, {str(target.single_action)!r}."
    difference = _difference(target.gain_over_single, target.gain_over_single_se)
    comparison = f"the policy should earn {difference} than the best single action, {str(target.single_action)!r}."
    if target.gain_over_single > Z_95 * target.gain_over_single_se:
        return f"Personalising pays: {comparison}"
    return f"This log does not show that personalising pays: {comparison}"


def drivers_in_words(drivers: Mapping[str, float]) -> str:
    """Which columns matter, given the share of the decisions that each changes."""
    (first, largest), *others = list(drivers.items())[:_MOST_DRIVERS]
    words = f"The decisions depend most on {first!r}: shuffling that column changes {max(largest, 0.01):.0%} of them."
    least = max(_MINOR_DRIVER * largest, LEAST_SHOWN_SHARE)
    if following := [f"{name!r} ({share:.0%})" for name, share in others if share > least]:
        words += f" Next {'comes' if len(following) == 1 else 'come'} {', '.join(following)}."
    return words


def shift_in_words(shift: Shift, log_rows: int, outside: float) -> str:
    """How the targets differ from the log. `outside` is the share of them that no logged row is near."""
    if outside > LEAST_SHOWN_SHARE:
        return (
            f"The log cannot speak for {outside:.0%} of the targets: none of its rows is like them. Their actions "
            "are guesses, and the intervals for the targets are widened to allow for that."
        )
    if shift.effective_share > _NO_SHIFT:
        return "No difference between the targets and the log's rows was found."
    worth = float(f"{shift.effective_share * log_rows:.2g}")
    return (
        f"The targets differ from the log, so that its {log_rows:,} rows are worth about {worth:,.0f} rows like theirs."
    )


def _interval(value: float, se: float) -> str:
    number = rounding(10 * se)
    return f"{number(value)} ({number(value - Z_95 * se)} to {number(value + Z_95 * se)})"


def _difference(value: float, se: float) -> str:
    return f"{_interval(abs(value), se)} {'more' if value >= 0 else 'less'}"
