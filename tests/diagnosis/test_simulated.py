from diagnose_simulated import trial


def test_moderate_faults_are_found_on_simulated_motors():
    counts = trial(range(8))
    assert counts["faults found"] == (8, 8)
    assert counts["false alarms"] == counts["false alarms, with no baseline"] == (0, 8)
    assert counts["with a decoy shaft line: broken rotors called ok"] == (0, 2)
    assert counts["with a nameplate 10 rpm off: broken rotors called ok"] == (0, 2)
