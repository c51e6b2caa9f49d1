"""Every number that the measures use. All of them are generated into C, under the same names."""

# Rates and lengths
NARROW_HZ = 1000  # the three phases, after decimation
ACQUIRE_SAMPLES = 1000  # the supply, the phase order and the offsets are found from these
TICK_S = 0.08  # a tick is the least whole number of cycles that lasts this long
MIN_CYCLES = 3
BASEBAND_STEP = 5
BASEBAND_TAPS = 101
BASEBAND_TOP_HZ = 75.0
BASEBAND_FFT = 8192
MIN_SPECTRUM_SAMPLES = 500
TREND_TERMS = 6  # of the polynomial that stands for drift
NARROW_FFT = 2048  # bearing lines
NARROW_TOP_HZ = 400.0
WIDE_FFT = 4096  # slot and supply harmonics, at the full rate
WIDE_PERIOD = 10_000  # frames from one block to the next
MIN_SUPPLY_HZ = 8.0
MAX_SUPPLY_HZ = 130.0
MAX_HARMONIC = 40

# Lines. A cell is one over the length of a block: what its spectrum resolves.
TINY_POWER = 1e-18  # keeps every division and logarithm finite
LEAST_FLOOR = 2e-10  # over the supply line; below lie the spurs of rounding
FLOOR_NEAR_CELLS = 3
FLOOR_FAR_CELLS = 17
LINE_EDGE = 0.01  # a line ends where its power falls to this share of its peak
LINE_MAX_CELLS = 12
PROMINENCE = 15.0  # power above the floor, in floors, that noise does not reach in one block
MAX_LINES = 4
MIN_ROTOR_CELLS = 3.3  # nearer the supply line, drift and the rotor cannot be told apart
WANDER_HZ = 0.14  # about here, the phase of the mains wanders as much as a broken bar moves it
UPPER_ONLY = 0.85  # of the supply: beyond, the lower sideband is near DC and is not trusted

# Induction motors
MAX_POLE_PAIRS = 6
MAX_INFERRED_POLE_PAIRS = 4
MAX_SLIP = 0.1  # on mains
OVERLOAD_SLIP = 0.15
MIN_SLIP = 0.002
MAX_RATED_SLIP_HZ = 3.3
MIN_MAGNETISING = 0.2  # over the rated current
USUAL_MAGNETISING = 0.42
RATED_SLIP_TOLERANCE = 0.2  # what a nameplate's slip may be off by
NAMEPLATE_ERROR_RPM = 10.0
MAX_LOAD_DOUBT = 1.25  # the most that this error is taken to scale the load by
TACHOMETER_ERROR_RPM = 3.0
LIGHT_LOAD = 0.14  # below, a rotor's saliency outweighs a broken bar
SALIENCY_BARS = 184.0  # a line is worth at most this many bars x its level, at any load
USUAL_BARS = 34.0
WATCH_BARS = 0.55
BARS_PER_LEVEL = 2.3  # broken bars = this x bars x the level at rated load
MIN_INFERRED_SHAFT_POWER = 5e-7  # a fainter line cannot tell the number of poles
USUAL_BEARING_RATIO = 0.21
BEARING_RATIO_DOUBT = 0.09
BEARING_SKID = 0.015  # the doubt that is left where the ratio is given
ANY_BEARING_BALLS = 10.0  # with this doubt, the bands hold the lines of 6 to 12 balls
ANY_BEARING_DOUBT = 0.27
RACE_ZONES = 8  # parts of a race's band, in each of which a record keeps the highest level
MIN_PAIR_HZ = 5.5  # loads swing below this
SWING_SHAPE = 0.2  # a line less like a swing than this has a rotor's shape
SIZE_ONLY_SHAPE = 0.93  # beyond, a line moves the current's size alone; measured bars reach 0.8
USUAL_SWING_AXIS_RAD = 0.45  # from the current's phasor, where the load is not known
USUAL_TORQUE_AXIS_RAD = 1.25  # the same, at the shaft frequency

WATCH_RISE_DB = 4.2  # a sound motor's shaft line wanders by up to 4 dB
TORQUE_RIPPLE_DB = 4.5  # what load alone can add to a shaft line that torque ripple makes

# Episodes of unbalance
MIN_STEP = 0.035
STEP_OVER_SCATTER = 3.0
