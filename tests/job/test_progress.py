from sideband import progress


def test_a_log_gets_plain_lines_of_the_outer_count(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_LOG_EVERY_S", 0)
    with progress.shown():
        for _ in progress.track("abc", "Outer"):
            assert list(progress.track("de", "Inner")) == ["d", "e"]
    lines = [line.partition(" in ")[0] for line in capsys.readouterr().err.splitlines()]
    assert lines == ["Outer: 1 of 3", "Outer: 2 of 3", "Outer: 3 of 3"]


def test_a_terminal_gets_a_bar(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    with progress.shown():
        assert list(progress.track("abc", "Outer")) == ["a", "b", "c"]
    assert "3/3" in capsys.readouterr().err
