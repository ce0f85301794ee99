"""The names of the two feature sets, in the order of their tables."""

from itertools import pairwise

PERCENTILES: dict[str, tuple[int, ...]] = {
    "paper": (*range(1, 10), *range(10, 91, 5), *range(91, 100)),
    "extended": (2, *range(5, 96, 5)),
}
CENTRE = ("x", "y", "z", "R", "rho", "gamma_x", "gamma_y", "gamma_z", "theta", "phi", "jacob")
CENTRE_TRIGONOMETRY = ("sin_theta", "cos_theta", "sin_phi", "cos_phi")
BRIGHTEST = ("x_max", "y_max", "z_max", "theta_max", "phi_max")
MOMENTS = ("mean", "std", "skew", "kurtosis")


def of_both_centres(names: tuple[str, ...]) -> list[str]:
    return [f"{name}_{centre}" for centre in ("cc", "cht") for name in names]


def percentile_names(prefix: str, feature_set: str) -> list[str]:
    return [f"{prefix}_{percent}p" for percent in PERCENTILES[feature_set]]


def percentile_gap_names(prefix: str, feature_set: str) -> list[str]:
    return [f"{prefix}_{high}-{low}p" for low, high in pairwise(PERCENTILES[feature_set])]


FEATURE_NAMES: dict[str, tuple[str, ...]] = {
    "paper": (
        *("nHits", "nPMTs"),
        *of_both_centres(CENTRE + CENTRE_TRIGONOMETRY),
        *("ht_mean", "ht_std"),
        *BRIGHTEST,
        *("npe_max", "npe_mean", "entries1", "entries2"),
        *percentile_names("ht", "paper"),
    ),
    "extended": (
        *("AccumCharge", "nPMTs"),
        *of_both_centres(CENTRE),
        *(f"{prefix}_{moment}" for prefix in ("ht", "pe") for moment in MOMENTS),
        *percentile_names("ht", "extended"),
        *percentile_gap_names("ht", "extended"),
        *percentile_names("pe", "extended"),
    ),
}
