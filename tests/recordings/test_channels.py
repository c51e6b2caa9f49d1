import numpy as np
import pytest

from sideband.errors import InputError, TimingError
from sideband.recordings import read_recording


@pytest.fixture
def csv(saved):
    def save(head, *columns):
        return saved([head, *(",".join(map(str, row)) for row in zip(*columns, strict=True))])

    return save


@pytest.fixture
def scope(csv, currents):
    return csv("t,CH1,CH2,CH3,CH4\ns,mV,mV,mV,V", np.arange(1500) / 1e3, *currents(), currents()[0])


def test_an_ambiguous_choice_lists_what_was_found(scope):
    with pytest.raises(InputError, match=r"2 CH1 \[mV\], .*5 CH4 \[V\]. Choose with --channels"):
        read_recording(scope)


@pytest.mark.parametrize("channels", ["ch3, CH1", "4,2", [4, "CH1"]])
def test_channels_go_by_name_or_number_in_the_order_given(channels, scope, currents):
    recording = read_recording(scope, channels=channels)
    assert (recording.channel_names, recording.unit) == (("CH3", "CH1"), "V")
    np.testing.assert_allclose(recording.samples, currents()[[2, 0]] / 1000)


def test_scale_is_amperes_per_volt_whatever_the_prefix(scope, currents):
    recording = read_recording(scope, channels="a=CH1,b=CH4", scale="100,-2")
    assert (recording.channel_names, recording.unit) == (("a", "b"), "A")
    np.testing.assert_allclose(recording.samples, currents()[0] * [[0.1], [-2]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"channels": "CH9"}, "no column 'CH9'. --channels can take: 2 CH1"),
        ({"channels": "t"}, "no samples in column 't'"),
        ({"channels": "2,CH1"}, "twice"),
        ({"channels": "2,3,4", "scale": "0,5"}, "--scale takes"),
        ({"channels": "2", "scale": "ten"}, "--scale takes"),
        ({"channels": "2", "rate_hz": float("nan")}, "--rate must be above zero"),
    ],
)
def test_bad_options_are_named(options, message, scope):
    with pytest.raises(InputError, match=message):
        read_recording(scope, **options)


def test_voltages_are_not_taken_for_currents(csv, currents):
    with pytest.raises(InputError, match="voltages and no current"):
        read_recording(csv("Va,Vb,Vc", *currents()), 1000)


def test_two_motors_are_ambiguous(csv, currents):
    with pytest.raises(InputError, match="does not say which"):
        read_recording(csv("M1 Ia,M1 Ib,M1 Ic,M2 Ia,M2 Ib,M2 Ic", *currents(), *currents()), 1000)


@pytest.mark.parametrize("phases", [1, 3])
@pytest.mark.parametrize("times", [2, 40])
def test_a_stalled_logger_is_named(phases, times, csv, currents):
    stalled = np.repeat(currents(200)[:phases], times, axis=1)
    with pytest.raises(TimingError, match=f"{1 - 1 / times:.0%} of its rows repeat"):
        read_recording(csv("", *stalled), 1000)


def test_one_freeze_is_named(csv, currents):
    samples = currents()
    samples[:, 700:800] = samples[:, 700:701]
    with pytest.raises(InputError, match="line 702: the same row is repeated 100 times"):
        read_recording(csv("ia,ib,ic", *samples), 1000)


STILL = {
    "stopped": lambda x: 0 * x,
    "stops": lambda x: x * (np.arange(x.shape[1]) < 700),
    "clipped": lambda x: x.clip(-0.5, 0.5),
    "one clipped phase": lambda x: x[:1].clip(-0.5, 0.5),
    "dead phase": lambda x: x * [[0], [1], [1]],
    "few bits": lambda x: (np.sin(np.arange(x.shape[1])[None] / 100) * 20).round(),
    "slow wave": lambda x: np.sin(np.arange(x.shape[1]) / 1000 + np.arange(3)[:, None]),
}


@pytest.mark.parametrize("name", STILL)
def test_a_current_that_truly_stands_still_is_read(name, csv, currents):
    samples = STILL[name](currents())
    np.testing.assert_array_equal(read_recording(csv("", *samples), 1000).samples, samples)


@pytest.mark.parametrize("head", ["Voltage A,Current A", "V_a,I_a", "U,I", "mains (V),motor (A)"])
def test_one_current_is_told_from_its_voltage(head, csv, currents):
    recording = read_recording(csv(head, 100 * currents()[1], currents()[0]), 1000)
    np.testing.assert_array_equal(recording.samples, currents()[:1])


def test_a_phase_that_is_text_is_not_dropped(csv, currents):
    a, b, c = currents()
    with pytest.raises(InputError, match=r"line 2: column 3 \(ic\) holds '.* approx'"):
        read_recording(csv("ia,ib,ic", a, b, [f"{value} approx" for value in c]), 1000)


@pytest.mark.parametrize("head", ["", "t,a,b,c"])
@pytest.mark.parametrize("angle", [-0.3, 0, 1.8])
def test_a_finely_sampled_phase_is_not_taken_for_a_ramp(head, angle, csv):
    times = np.arange(2500) / 1e6
    samples = np.sin(314 * times + angle - 2 * np.pi / 3 * np.arange(3)[:, None]).round(4)
    np.testing.assert_array_equal(read_recording(csv(head, times, *samples)).samples, samples)


@pytest.mark.parametrize(
    ("head", "other"),
    [
        ("a,b,n", np.arange(1500) % 64),
        ("a,b,fault", np.ones(1500)),
        ("", (np.arange(1500) / 4000).round(3)),
    ],
)
def test_counts_classes_and_rounded_times_are_no_third_phase(head, other, csv, currents):
    recording = read_recording(csv(head, *currents()[:2], other), 4000)
    np.testing.assert_array_equal(recording.samples, currents()[:2])


def test_each_channel_is_held_to_its_own_times(csv, currents):
    times = np.arange(1500) / 1000
    path = csv("Time,ia,Time,ib", times, currents()[0], times / 2, currents()[1])
    with pytest.raises(InputError, match=r"ib has times of its own, which step by 0\.0005"):
        read_recording(path)
    assert read_recording(path, channels="ib").rate_hz == 2000


@pytest.mark.parametrize("head", ["mA1,mA2,mA3", "a (mArms),b (mArms),c (mArms)"])
def test_milliamperes_are_known_however_written(head, csv, currents):
    recording = read_recording(csv(head, *currents()), 1000)
    assert recording.unit == "A"
    np.testing.assert_allclose(recording.samples, currents() / 1000)


@pytest.mark.parametrize("head", ["AV,BV,AI", "volt_a,speed,x", "V (Vrms),I (Arms),I (A)"])
def test_voltages_and_rms_values_give_way_to_the_current(head, csv, currents):
    np.testing.assert_array_equal(
        read_recording(csv(head, *currents()), 1000).samples, currents()[2:]
    )


@pytest.mark.parametrize(
    ("phases", "levels", "read"),
    [(1, [1], 1), (2, [1480], 2), (3, [0], 3), (2, [0], 3), (1, [0, 0], 3)],
)
def test_an_unnamed_constant_is_no_channel_unless_a_lost_phase(phases, levels, read, csv, currents):
    columns = [*currents()[:phases], *(np.full(1500, level) for level in levels)]
    np.testing.assert_array_equal(read_recording(csv("", *columns), 1000).samples, columns[:read])


def test_a_phase_that_starts_at_its_rail_is_no_constant(csv, currents):
    samples = currents(3000, 1e7).clip(-1.6, 1.6)
    np.testing.assert_array_equal(read_recording(csv("", *samples), 1e7).samples, samples)


def test_a_climbing_phase_beside_times_is_no_total(csv):
    times = np.arange(400) / 1e7
    samples = np.sin(314 * times - 2 * np.pi / 3 * np.arange(3)[:, None]).round(6)
    np.testing.assert_array_equal(read_recording(csv("t,A,B,C", times, *samples)).samples, samples)


def test_two_terminals_in_milliamperes_are_no_voltages(csv, currents):
    recording = read_recording(csv("U (mA),V (mA)", *currents()[:2]), 1000)
    np.testing.assert_allclose(recording.samples, currents()[:2] / 1000)


def test_seconds_beside_phase_r_are_still_seconds(csv, currents):
    assert read_recording(csv("I_R,t_s", currents()[0], np.arange(1500) / 200)).rate_hz == 200


@pytest.mark.parametrize(
    ("heading", "unit"),
    [
        ("Accel_g", "g"),
        ("Sensor m/s2", "m/s2"),
        ("Ia_pu", "pu"),
        ("Pressure (Pa)", "Pa"),
        ("vib_x", "unknown units"),
        ("Torque", "unknown units"),
        ("Vab", "V"),
        ("V(n001)", "V"),
        ("Ia at 1450 rpm", "A"),
        ("Ia at 25 °C", "A"),
        ("Motor power line A1", "A"),
        ("Variable speed drive L1", "A"),
        ("Vibrator motor L1", "A"),
        ("Force drive end", "unknown units"),
        ("I_g", "A"),
        ("Phase U", "A"),
    ],
)
def test_a_heading_of_something_else_is_in_amperes_only_by_a_scale(heading, unit, csv, currents):
    path = csv(heading, currents()[0])
    recording = read_recording(path, 1000, "renamed=1")
    assert (recording.unit, read_recording(path, 1000, scale=2).unit) == (unit, "A")
    np.testing.assert_array_equal(recording.samples, currents()[:1])


@pytest.mark.parametrize(
    "head",
    [
        "Pa,Current",
        "Mic [Pa],Motor [A]",
        "Grid Ua,Grid Ia",
        "Vibration A,Current A",
        "Idc (A),Ia (A)",
        "Current setpoint,Current actual",
        "Rotor current,Stator current",
        "VL1L2,CH1",
    ],
)
def test_what_only_looks_like_a_phase_current_gives_way(head, csv, currents):
    recording = read_recording(csv(head, *currents()[:2]), 1000)
    np.testing.assert_array_equal(recording.samples, currents()[1:2])


@pytest.mark.parametrize(
    ("head", "amps"),
    [
        ("ms,Ia", 1),
        ("millis,adc", 1),
        ("Board,Uno\nms,current", 1),
        ("Current unit: mA\nTime unit: ms\nTime,CH1", 1e-3),
        ("X-Axis Unit,ms\nY-Axis Unit,mA\nTime,CH1", 1e-3),
        ("Channel 1 Unit: V\nChannel 2 Unit: mA\nTime (ms),CH2", 1e-3),
    ],
)
def test_names_and_units_are_told_apart(head, amps, csv, currents):
    recording = read_recording(csv(head, np.arange(1500) / 2, currents()[0]))
    assert (recording.rate_hz, recording.unit) == (2000, "A")
    np.testing.assert_allclose(recording.samples, currents()[:1] * amps)


@pytest.mark.parametrize("head", ["CH1 DC,CH2 AC", "Current broken rotor,Current healthy"])
def test_a_coupling_or_a_faults_name_sets_no_current_aside(head, csv, currents):
    recording = read_recording(csv(head, *currents()[:2]), 1000)
    np.testing.assert_array_equal(recording.samples, currents()[:2])


def test_a_numbered_neutral_leaves_three_phases(csv, currents):
    recording = read_recording(csv("A1,A2,A3,AN", *currents(), currents().sum(0)), 1000)
    np.testing.assert_array_equal(recording.samples, currents())


@pytest.mark.parametrize("heading", ["Freq", "Position (deg)"])
def test_another_axis_is_no_time(heading, csv, currents):
    with pytest.raises(InputError, match="has no time column"):
        read_recording(csv(f"{heading},Ia", np.arange(1500) / 1000, currents()[0]))


@pytest.mark.parametrize("head", ["", "CH1,CH2,CH3", "x,y,z"])
@pytest.mark.parametrize("cycles", [0.002, 0.1])
def test_a_sliver_of_three_phases_holds_no_times(head, cycles, csv):
    angle = 2 * np.pi * (np.linspace(0, cycles, 60) - np.arange(3)[:, None] / 3)
    samples = np.sin(angle).round(6)
    np.testing.assert_array_equal(read_recording(csv(head, *samples), 1e6).samples, samples)


def test_a_rounded_step_gives_way_to_the_rate(csv, currents, caplog):
    path = csv("Delta_X,0.000195\nia,ib,ic", *currents())
    assert read_recording(path).rate_hz == pytest.approx(1 / 0.000195)
    assert "195 µs may be rounded" in caplog.text
    assert read_recording(path, 5120).rate_hz == 5120
    with pytest.raises(InputError, match="contradicts"):
        read_recording(path, 5000)


@pytest.mark.parametrize("phases", [1, 3])
def test_a_block_written_twice_is_named(phases, csv, currents, caplog):
    samples = currents()[:phases]
    read_recording(csv("heading", *np.c_[samples[:, :1000], samples[:, 744:]]), 1000)
    assert "from line 1002, 256 rows copy those before them" in caplog.text


def test_a_wave_that_repeats_exactly_is_no_copied_block(csv, currents, caplog):
    read_recording(csv("ia,ib,ic", *np.tile(currents(500), 4)), 1000)
    assert not caplog.text
