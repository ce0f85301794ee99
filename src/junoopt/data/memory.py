"""Whether a table is held in memory, goes to disk, or is refused before the system ends us."""

from junoopt.data.refusals import refusal
from junoopt.machine import mappable_bytes, usable_memory
from junoopt.spec.study import Study

BYTES_BESIDE_INPUTS = 48
"""An event's target, weight and identity."""
LARGEST_SHARE = 0.6
"""Of the memory. A trial needs the rest for its binned copy, its gradients and the libraries."""
HELD_SHARE = 0.25
"""A larger table goes to disk, if its learner can train from there."""
COPIES_ON_DISK = 3
BYTES_WITH_DISK = 120
"""The memory that each event of a table on disk still takes, to be split, trained and scored."""


def most_events_held(study: Study, inputs: int) -> int | None:
    """None if the table stays in memory whatever its size."""
    memory = usable_memory()
    if not study.model.trains_from_disk or mappable_bytes() < COPIES_ON_DISK * memory:
        return None
    return int(HELD_SHARE * memory / _event_bytes(inputs))


def refuse_too_large(study: Study, events: int, inputs: int, is_whole: bool = True) -> None:
    size, memory = events * _event_bytes(inputs), usable_memory()
    which = f"{'' if is_whole else 'the first '}{events:,} events"
    allowed = f"this process may use {memory / 1e9:.3g} GB"
    if most_events_held(study, inputs) is not None:
        if (size := events * BYTES_WITH_DISK) > memory:
            cause = f"{which} take {size / 1e9:,.3g} GB with their inputs on disk, and {allowed}"
            raise refusal(study, "data", f"{cause}. Use fewer events, or more memory.")
    elif size > LARGEST_SHARE * memory:
        raise refusal(
            study,
            "data",
            f"{which} of {inputs} inputs take {size / 1e9:,.3g} GB, and {allowed}, of which a "
            f"table can have {LARGEST_SHARE:.0%}. Use fewer events or features, or more memory. "
            "`kind: xgboost` trains larger tables from disk, except under `ulimit -v`.",
        )


def _event_bytes(inputs: int) -> int:
    return 4 * inputs + BYTES_BESIDE_INPUTS
