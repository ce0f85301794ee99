"""`source: frame`: the DataFrame, Arrow table or Awkward array that `junoopt.run` was given."""

from functools import cached_property
from typing import Literal

from junoopt.data.refusals import blaming
from junoopt.data.tables.files import TableData, TableSource
from junoopt.io.paths import Location
from junoopt.plugins import SOURCES
from junoopt.spec.samples import SampleSettings


class FrameData(TableData):
    """A table in memory, from Python. It stands for `train`, or for each sample without files."""

    source: Literal["frame"]  # type: ignore[assignment]

    def all_samples(self) -> dict[str, SampleSettings]:
        return ({} if self.samples else {"train": SampleSettings()}) | super().all_samples()

    def key_of(self, sample: str, key: str = "") -> str:
        is_whole_frame = sample == "train" and not self.samples and key in ("", "files")
        return "data" if is_whole_frame else super().key_of(sample, key)

    def check_inputs(self) -> None:
        has_files = all(sample.files for sample in self.all_samples().values())
        if self.train or self.signal or self.background or has_files:
            raise ValueError(
                "names files for all that it learns from, so the table given from Python would go "
                "unused. Leave out `train`, `signal` and `background`, or a sample's `files`"
            )


@SOURCES.add
class FrameSource(TableSource):
    name = "frame"
    settings = FrameData

    @cached_property
    def files(self) -> dict[str, list[Location]]:
        from junoopt.io.memory import locate

        with blaming(self.study, "data"):
            frame = locate(self.study.attachments.data)
        on_disk = super().files
        return {name: on_disk.get(name, [frame]) for name in self.samples}
