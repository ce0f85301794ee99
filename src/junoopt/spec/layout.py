"""The `data.layout` section: a user's own branch names and units in hit files."""

from junoopt.spec.base import Section


class HitLayout(Section):
    pmt: str | None = None
    """The branch of PMT ids."""
