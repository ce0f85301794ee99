"""Published resolutions, in percent, at `juno.constants.REPORTED_ENERGIES`.

All come from JUNO's own 2019 simulation, with 5M training events, transit time spread and dark
noise. The BDT is that of arXiv:2106.02907, and the networks are those of arXiv:2101.04839.
"""

RESOLUTIONS = {
    "BDT": (2.83, 2.54, 2.19, 1.98, 1.63, 1.46, 1.35, 1.25, 1.18, 1.12, 1.09, 1.04),
    "ResNet-J": (2.75, 2.54, 2.22, 1.94, 1.67, 1.44, 1.33, 1.22, 1.17, 1.10, 1.08, 1.03),
    "VGG-J": (2.86, 2.62, 2.25, 1.98, 1.64, 1.44, 1.33, 1.22, 1.19, 1.08, 1.08, 1.03),
    "GNN-J": (2.79, 2.55, 2.17, 1.94, 1.64, 1.46, 1.37, 1.25, 1.20, 1.12, 1.09, 1.05),
}
REQUIRED_AT_1_MEV = 3.0
