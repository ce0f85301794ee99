"""The ASCII model directory of GLAST's classifier package."""

from junoopt.export.dtree.read import read_dtree
from junoopt.export.dtree.write import write_dtree

__all__ = ["read_dtree", "write_dtree"]
