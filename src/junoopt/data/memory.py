"""Refusing a table that cannot fit, before the system ends the process without a word."""

from junoopt.data.refusals import refusal
from junoopt.machine import usable_memory
from junoopt.spec.study import Study

BYTES_BESIDE_INPUTS = 48
"""An event's target, weight and identity."""
LARGEST_SHARE = 0.6
"""Of the memory. A trial needs the rest for its binned copy, its gradients and the libraries."""


def refuse_too_large(study: Study, events: int, inputs: int, is_whole: bool = True) -> None:
    size, memory = events * (4 * inputs + BYTES_BESIDE_INPUTS), usable_memory()
    if size > LARGEST_SHARE * memory:
        raise refusal(
            study,
            "data",
            f"{'' if is_whole else 'the first '}{events:,} events of {inputs} inputs take "
            f"{size / 1e9:,.3g} GB, and this process may use {memory / 1e9:.3g} GB, of which a "
            f"table can have {LARGEST_SHARE:.0%}. Use fewer events or features, or more memory.",
        )
