"""A source from outside the package."""

from typing import Literal

import numpy as np

import junoopt
from junoopt.data.dataset import ROLES, InputFile
from junoopt.data.source import Rows
from junoopt.spec.data import DataSettings
from junoopt.spec.samples import SampleSettings


class CircleData(DataSettings):
    source: Literal["circle"]
    radius: float = 1

    def all_samples(self):
        return {role: SampleSettings(role=role) for role in ROLES}


@junoopt.register
class Circle(junoopt.Source):
    name = "circle"
    settings = CircleData

    def columns(self, sample):
        return {"x": "number", "y": "number", "r": "number"}

    def chunks(self, sample, columns):
        x, y = self.study.data.radius * np.random.default_rng(len(sample)).normal(size=(2, 500))
        yield Rows({"x": x, "y": y, "r": np.hypot(x, y)}, InputFile(sample, None, None, 500), 0)
