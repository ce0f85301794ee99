"""Every physical constant of the simulation, with its source. Units: m, ns, MeV, g/cm².

Sources
    paper      arXiv 2106.02907, and its follow-up 2206.09040 with the samples' published curves
    PMTs       arXiv 2205.08629
    networks   arXiv 2101.04839, on the same samples as the paper
    offline    the defaults of JUNO's older simulation software, at 430 nm
    textbook   particle data, for linear alkylbenzene (C18H30)
    fitted     set so that this simulation follows the published curve that is named
"""

# Detector
SCINTILLATOR_RADIUS = 17.7  # paper
PMT_RADIUS = 19.434  # paper
PMTS = 17_612  # paper
PMT_RINGS = 122  # paper
DYNODE_PMTS = 5_000  # PMTs; the others have microchannel plates (MCP)

# Samples (paper). Visible energy is the kinetic energy plus the two annihilation gammas.
ANNIHILATION_ENERGY = 1.022
MAX_KINETIC_ENERGY = 10.0
INVERSE_BETA_THRESHOLD = 1.804  # textbook; the neutrino's energy, without the neutron's recoil
REACTOR_FLUX = (0.870, -0.160, -0.091)  # textbook; log of uranium-235's, in powers of that energy
_TEST_KINETIC = (*(tenths / 10 for tenths in range(10)), *range(1, 11))
_REPORTED_KINETIC = (0.1, 0.3, 0.6, *range(1, 10))
TEST_ENERGIES = tuple(round(kinetic + ANNIHILATION_ENERGY, 3) for kinetic in _TEST_KINETIC)
REPORTED_ENERGIES = tuple(round(kinetic + ANNIHILATION_ENERGY, 3) for kinetic in _REPORTED_KINETIC)

# Particles in the scintillator (textbook)
ELECTRON_MASS = ANNIHILATION_ENERGY / 2
LIGHT_SPEED = 0.299792
DENSITY = 85.9  # g/cm² in a metre
ELECTRON_AREA = 0.0843  # π r_e² times the electrons in a gram, in cm²
EXCITATION_ENERGY = 60e-6
PLASMA_ENERGY = 20e-6
RADIATION_LENGTH = 44.6
RADIATION_LOGARITHM = 4.67  # ln(183 / Z^(1/3)) + 1/18
PHOTOELECTRIC_ENERGY = 0.025  # below this a gamma is absorbed rather than scattered

# Light
# At the centre, where the non-linearity factor is 1. Positrons at rest in the fiducial volume then
# give the paper's about 1300 photo-electrons per MeV.
PHOTOELECTRONS_PER_MEV = 1350.0  # fitted, light level
BIRKS = 6.5e-3  # offline, g/cm²/MeV
CHERENKOV_LIGHT = 0.262  # fitted, non-linearity; MeV of scintillation per g/cm², times sin²θ
LIGHT_SCALE = 1.007  # fitted, non-linearity; puts the factor at 1 where the published curve has it
DECAY_TIMES = (4.93, 20.6, 190.0)  # offline
DECAY_WEIGHTS = (0.799, 0.171, 0.030)  # offline

# Optics
ABSORPTION_LENGTH = 37.5  # fitted, non-uniformity; a mean over the spectrum (77 m at 430 nm)
REEMISSION_PROBABILITY = 0.28  # offline
REEMISSION_TIME = 1.5  # offline
RAYLEIGH_LENGTH = 27.0  # offline
WATER_ABSORPTION_LENGTH = 26.5  # offline
SCINTILLATOR_INDEX = 1.496  # offline
WATER_INDEX = 1.353  # offline
SCINTILLATOR_SPEED = LIGHT_SPEED / 1.54  # offline
WATER_SPEED = LIGHT_SPEED / 1.33  # offline

# Electronics
READOUT_LENGTH = 1000.0  # paper
DYNODE_TTS = 2.7 / 2.355  # networks; σ from the full width at half maximum
MCP_TTS = 18.0 / 2.355  # networks
DYNODE_DARK_RATE = 15e-6  # networks; per ns
MCP_DARK_RATE = 32e-6  # networks
