"""When a validation curve cannot reach the best finished trial."""

from math import log2

FIRST_ROUND = 12
MOST_DOUBLINGS = 3
MARGIN = 1.003
"""A curve this near the bar may yet cross it by chance, or tie with the best."""


def is_hopeless(lowest: list[float], bar: float, most_rounds: int) -> bool:
    """`lowest` holds the curve's lowest value so far, after each round.

    Gains are counted for each doubling of the rounds, which treats all learning rates alike. A
    curve is judged only once those gains shrink, and is credited with its latest gain anew for
    each doubling to come.
    """
    rounds = len(lowest)
    if rounds < FIRST_ROUND:
        return False
    quarter, half, now = lowest[rounds // 4 - 1], lowest[rounds // 2 - 1], lowest[-1]
    if half - now > quarter - half:
        return False
    return now - (half - now) * min(MOST_DOUBLINGS, log2(most_rounds / rounds)) > MARGIN * bar
