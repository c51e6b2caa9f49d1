"""Each rule in words: its reason, and one sentence of advice. Fields are those of the record."""

_AGAIN = "Record again at a steady load and speed."
_SPEED = "Measure the speed with a tachometer and give --rpm."
_BARS = (
    "a line at twice the slip frequency ({rotor_hz:.2f} Hz from the supply) stands at "
    "{rotor_db:.0f} dB at rated load"
)
_RACE = "Confirm with a vibration measurement: current shows a bearing only faintly."
_ALIGN = "Check the alignment, the coupling and the balance, and confirm by vibration."
_NOTHING = "Nothing to do."

WORDING: dict[str, tuple[str, str]] = {
    # The recording
    "stopped": (
        "no current flows: the motor is stopped",
        "Record while the motor runs under load.",
    ),
    "stalled": (
        "the logger stalled: it repeats samples, or skips them, instead of keeping time",
        "Record with a logger that samples evenly, at 1 kHz or more.",
    ),
    "too_short": (
        "the recording ({seconds:.3g} s) holds too few cycles of the supply",
        "Record 30 s, or at least 1 s for the stator alone.",
    ),
    "unsteady": (
        "the current changes by a factor of {rms_ratio:.3g}: a start-up, a stop or a gap",
        "Record once the motor has reached its speed, and end before it stops.",
    ),
    "no_supply": (
        "no steady supply line between 10 and 120 Hz dominates the signal",
        "Check the sample rate and that this is a motor's current, at a steady speed.",
    ),
    "dead_channel": (
        "channel {weakest_channel:.0f} carries no current",
        "Check that phase and its sensor, then record again.",
    ),
    "not_three_phase": (
        "the three currents do not add up to zero ({zero:.0%} is left)",
        "Check that each sensor is on its own phase of one motor, with the same scale.",
    ),
    "clipped": (
        "the signal is clipped, which can hide a fault",
        "Record again with a wider range, or through current transformers.",
    ),
    "supply_drifts": ("the supply frequency drifts by {supply_drift:.1%}", _AGAIN),
    "load_drifts": (
        "the current drifts or steps by {load_drift:.0%}, which smears the lines",
        _AGAIN,
    ),
    "jitter": (
        "the timing jitters: the phase is {jitter_db:.0f} dB noisier than the amplitude",
        "Record with a hardware-timed logger that drops no samples.",
    ),
    "noisy": (
        "noise or a jittery logger covers the lines ({noise_db:.0f} dB in 1 Hz)",
        "Record with a hardware-timed logger, on a range that the current fills.",
    ),
    "too_short_for_lines": (
        "{seconds:.3g} s is too short to resolve the sidebands",
        "Record 30 s at a steady load.",
    ),
    # Stator
    "lost_phase": (
        "phase {weakest_name} is lost: the motor runs on two wires",
        "Stop the motor now, and check that phase's fuse, contactor and terminals.",
    ),
    "one_phase": ("one phase cannot show unbalance", "Record all three phases at once."),
    "episode": (
        "stator or supply: the negative sequence steps by {step:.1%} from {episode_start_s:.2f} to "
        "{episode_end_s:.2f} s, like a short that comes and goes in phase {likely_phase}",
        "Test the winding's insulation soon, and check the terminals for a loose joint.",
    ),
    "unbalance_changed": (
        "stator or supply: the negative sequence has moved by {negative_change:.1%} from the "
        "baseline's, to {negative:.1%}",
        "If the sensors are on the same phases and the voltages' balance is as it was, test the "
        "winding.",
    ),
    "unequal_sensors": (
        "the unbalance ({negative:.1%}) is just what unequal sensor gains would fake",
        "Calibrate the sensors, or swap two of them and see whether the unbalance moves too.",
    ),
    "unbalanced": (
        "stator or supply: the negative sequence is {negative:.1%} of the positive",
        "Measure the three voltages: if they are balanced, test the winding, phase "
        "{likely_phase} first.",
    ),
    "stator_unchanged": (
        "the negative sequence ({negative:.1%}) is within {negative_change:.1%} of the baseline's",
        _NOTHING,
    ),
    "balanced": ("the currents are balanced: the negative sequence is {negative:.1%}", _NOTHING),
    # Rotor
    "broken_bars": (
        _BARS + ": about {broken_bars:.1f} broken bars",
        "Avoid needless starts, and plan to inspect the rotor cage.",
    ),
    "rotor_changed": (
        _BARS + ", {rotor_rise_db:.0f} dB above the baseline: a bar or a joint may be cracking",
        "Record again every few weeks, and act if the line keeps rising.",
    ),
    "slip_out_of_range": (
        "a slip of {slip:.1%} is not that of a cage motor at its working speed",
        "Check --rpm and --poles.",
    ),
    "slips_disagree": (
        "the {slip_source_name} gives a slip of {slip:.2%}, but at {rival_slip:.2%}, which is also "
        "credible, a line would mean broken bars{nameplate_says}",
        _SPEED,
    ),
    "no_slip": (
        "a line would mean broken bars at a slip of {rival_slip:.2%}, but may be a swinging load: "
        "no shaft or slot line gives the speed{nameplate_says}",
        _SPEED,
    ),
    "light_load": (
        "at about {load:.0%} of its rated load, the rotor's current is too small to judge",
        "Record at a third of the rated load or more.",
    ),
    "too_short_for_slip": (
        "{seconds:.3g} s is too short to part the rotor's line from the supply at {slip_words}",
        "Record {needed_s:.0f} s or more, at a higher load if you can.",
    ),
    "rotor_hidden": (
        "noise or drift at {rotor_hz:.2f} Hz from the supply is high enough to hide a broken bar",
        "Record for longer, at a higher and steadier load.",
    ),
    "load_unknown": (
        "the rotor's line ({rotor_line_db:.0f} dB) is harmless at full load but not at light load, "
        "and the load is in doubt at a slip of {slip:.2%}{nameplate_says}",
        "Give --rated-rpm and --rated-amps, or check them against the nameplate.",
    ),
    "rotor_disputed": (
        "a line would mean broken bars at the {slip_source_name}'s slip of {slip:.2%}"
        "{nameplate_says}",
        _SPEED,
    ),
    "swing_at_slip": (
        "a line {rotor_hz:.2f} Hz from the supply is about where a broken bar's would be, but may "
        "be a swinging load",
        "Record at another load: a broken bar's line moves with the slip.",
    ),
    "rotor_sound": (
        "nothing at twice the slip frequency exceeds {rotor_db:.0f} dB at rated load{swing_words}",
        _NOTHING,
    ),
    # Shaft and bearing
    "shaft_rose": (
        "the sidebands at the shaft frequency ({shaft_hz:.2f} Hz) have risen by at least "
        "{shaft_rise_db:.1f} dB from the baseline, to {shaft_db:.0f} dB",
        _ALIGN,
    ),
    "twice_rose": (
        "the sidebands at twice the shaft frequency have risen by at least {twice_rise_db:.1f} dB "
        "from the baseline, to {twice_db:.0f} dB",
        _ALIGN,
    ),
    "pair_rose": (
        "a pair of sidebands {pair_hz:.2f} Hz from the supply stands at least {pair_rise_db:.1f} "
        "dB above any in the baseline, at {pair_db:.0f} dB",
        _ALIGN,
    ),
    "outer_race_rose": (
        "lines at the outer race's frequency ({outer_race_hz:.1f} Hz) have risen by "
        "{outer_race_rise_db:.0f} dB from the baseline",
        _RACE,
    ),
    "inner_race_rose": (
        "lines at the inner race's frequency ({inner_race_hz:.1f} Hz) have risen by "
        "{inner_race_rise_db:.0f} dB from the baseline",
        _RACE,
    ),
    "no_baseline": (
        "sound motors differ too much in these lines to judge one without its baseline",
        "While the motor is sound, keep a recording for --baseline, or run 'sideband learn'.",
    ),
    "other_baseline": (
        "no baseline was taken at this supply frequency ({supply_hz:.1f} Hz) and load",
        "If the motor is sound, record a baseline in these conditions, or run 'sideband learn'.",
    ),
    "stale_baseline": (
        "the baseline is stale: it was learned with other settings, or by other firmware",
        "If the motor is sound, run 'sideband learn' again at each load.",
    ),
    "no_shaft_line": (
        "the shaft's sidebands lie outside what this recording and the baseline both show",
        "Give --poles, and record both for 10 s or more.",
    ),
    "no_bearing_lines": (
        "the bearing's lines cannot be placed: that needs the speed, here and in the baseline",
        "Give the nameplate or --rpm, and record 10 s or more at 2 kHz or more.",
    ),
    "new_line": (
        "a new line lies where a bearing's could, but another load or the rotor may have made it",
        "Record at the baseline's load, or give --bearing-balls and --bearing-ratio.",
    ),
    "shaft_unchanged": ("the shaft's sidebands have not risen from the baseline", _NOTHING),
    "bearing_unchanged": (
        "the races' lines have not risen from the baseline, though current shows only gross damage",
        "Rely on vibration for early warning.",
    ),
}

EVIDENCE = {
    "rotor": (
        *("rotor_hz", "rotor_line_db", "rotor_prominence_db", "rotor_db", "broken_bars"),
        *("severity", "severity_most", "rotor_rise_db", "rival_slip", "nameplate_slip"),
        *("swing_hz", "swing_db"),
    ),
    "stator": ("negative", "zero", "negative_change", "step"),
    "mechanical": (
        *("shaft_hz", "shaft_db", "shaft_rise_db", "twice_db", "twice_rise_db"),
        *("pair_hz", "pair_db", "pair_rise_db"),
    ),
    "bearing": tuple(
        f"{race}_race_{what}" for race in ("outer", "inner") for what in ("hz", "db", "rise_db")
    ),
}
