"""The fit's features."""

FITTED, TOO_FEW_HITS, FAILED = range(3)
"""The values of `status_fit`."""
WINDOW_ENDS = (0, 5, 20, 100, 300)
"""In ns after the peak of the time residuals."""
NAMES = (
    "status_fit",
    *("x_fit", "y_fit", "z_fit", "R_fit", "rho_fit", "theta_fit", "phi_fit", "E_fit", "npe_fit"),
    *("error_fit", "R_error_fit", "charge_chi2_fit", "sharpness_fit", "Q_fit"),
    *(f"Q{end}_fit" for end in WINDOW_ENDS),
)
