import signal

import pytest

from junoopt.execution.signals import interrupting_on_sigterm, uninterrupted


@pytest.mark.parametrize("signals", [1, 2])
def test_one_signal_waits_for_ray_and_a_second_does_not(signals):
    import ray._private.utils

    before, steps = signal.getsignal(signal.SIGTERM), []
    with pytest.raises(KeyboardInterrupt), interrupting_on_sigterm(), uninterrupted():
        ray._private.utils.set_sigterm_handler(lambda *_: steps.append("Ray's handler"))
        for _ in range(signals):
            signal.raise_signal(signal.SIGTERM)
        steps.append("ran to its end")
    assert steps == (["ran to its end"] if signals == 1 else [])
    assert signal.getsignal(signal.SIGTERM) == before
