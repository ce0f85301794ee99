"""When a validation curve cannot reach the best finished trial."""

FIRST_ROUND = 12
FIRST_SUMMED_RATE = 3
"""Until the rounds' learning rates add up to this, much of the first estimate's error is left."""
CREDITS = 12


def is_hopeless(lowest: list[float], pruning_threshold: float, learning_rate: float) -> bool:
    """`lowest` holds the curve's lowest value so far, after each round.

    The curve is credited many times over with its gain in the last eighth of its rounds, which
    treats all learning rates alike. One that falls as 1 / rounds has 7 such gains to come.
    """
    rounds = len(lowest)
    if rounds < FIRST_ROUND or rounds * learning_rate < FIRST_SUMMED_RATE:
        return False
    gain = lowest[-1 - max(3, rounds // 8)] - lowest[-1]
    return lowest[-1] - CREDITS * gain > pruning_threshold
