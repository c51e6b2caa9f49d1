"""The flash store and the event log, compiled for the host on a flash whose power can fail."""

import ctypes
import zlib

import numpy as np
import pytest

from sideband.analysis import Status
from sideband.device.protocol import Event, EventKind, Restart, StoreState

EVENT, SETTINGS, BASELINE = range(3)
TORN_BITS = [0, 0xFFFFFFFF, 0x0000FFFF, 0xFFFF0000, 0x55AA1234]


def save(app, kind, data):
    return bool(app.c.store_save(kind, data, len(data)) & 1)


def find(app, kind, size):
    address = app.c.store_find(kind, size)
    return address and ctypes.string_at(address, size)


def logged(app):
    buffer = ctypes.create_string_buffer(1 << 15)
    size, length = Event.size(), app.c.events_copy(0, buffer, len(buffer))
    return [Event.unpack(buffer.raw[at : at + size]) for at in range(0, length, size)]


def numbers_of_events(app):
    numbers, address = [], None
    while address := app.c.store_next(EVENT, ctypes.c_void_p(address)):
        numbers.append(int.from_bytes(ctypes.string_at(address, 4), "little"))
    return numbers


@pytest.mark.parametrize("events", [0, 300, 440, 1240], ids=str)
@pytest.mark.parametrize("torn_bits", TORN_BITS, ids=hex)
def test_a_power_cut_in_any_operation_leaves_the_old_record_or_the_new(app, events, torn_bits):
    rng = np.random.default_rng(events)
    settings, old, new, later = rng.bytes(112), rng.bytes(2047), rng.bytes(2047), rng.bytes(2047)
    app.c.store_mount()
    save(app, SETTINGS, settings)
    save(app, BASELINE, old)
    for number in range(events):
        save(app, EVENT, number.to_bytes(20, "little"))
    before = app.flash.copy()
    outcomes = []
    while True:
        app.flash[:] = before
        app.c.store_mount()
        app.variable("host_torn_bits").value = torn_bits
        left = app.variable("host_operations_left")
        left.value = len(outcomes) + 1
        saved = save(app, BASELINE, new)
        was_cut, left.value = left.value == 0, -1
        app.c.store_mount()
        outcomes.append(find(app, BASELINE, 2047))
        assert outcomes[-1] == new if saved else outcomes[-1] in (old, new)
        assert find(app, SETTINGS, 112) == settings
        if len(outcomes) % 50 == 0:
            assert numbers_of_events(app)[-128:] == list(range(events))[-128:]
        assert save(app, BASELINE, later)
        app.c.store_mount()
        assert find(app, BASELINE, 2047) == later
        if not was_cut:
            break
    assert (outcomes[0], outcomes[-1]) == (old, new)
    assert len(outcomes) > (1400 if events >= 440 else 512)


def test_flash_left_by_other_firmware_is_taken_over(app):
    app.flash[:] = np.random.default_rng(0).integers(2**32, size=app.flash.shape)
    app.c.store_mount()
    assert not find(app, SETTINGS, 4)
    assert save(app, SETTINGS, b"mine")
    app.c.store_mount()
    assert find(app, SETTINGS, 4) == b"mine"


def test_another_format_is_left_alone_until_a_user_saves(app):
    app.c.store_mount()
    save(app, SETTINGS, b"next")
    app.flash[0, 1] += 1
    app.flash[0, 3] = zlib.crc32(app.flash[0, :3].tobytes())
    before = app.flash.copy()
    app.c.app_init()
    assert app.c.store_state() & 0xFF == StoreState.OTHER_FORMAT
    assert not find(app, SETTINGS, 4)
    assert np.array_equal(app.flash, before)
    assert save(app, SETTINGS, b"mine")
    assert app.c.store_state() & 0xFF == StoreState.OK


def test_a_flash_that_takes_no_writes_is_reported_and_keeps_the_old_record(app):
    app.c.store_mount()
    save(app, SETTINGS, b"kept")
    app.variable("host_operations_left").value = 0
    assert not save(app, SETTINGS, b"lost")
    assert app.c.store_state() & 0xFF == StoreState.FAILED
    assert find(app, SETTINGS, 4) == b"kept"


def test_an_alarm_that_never_rests_wears_the_flash_for_over_ten_years(app):
    app.c.app_init()
    save(app, SETTINGS, bytes(120))
    save(app, BASELINE, bytes(2560))
    days = 3
    for second in range(days * 86_400):
        if second % 7 == 0:
            app.c.events_set_level(Status.ALARM if second % 14 else Status.OK, 0)
        app.c.events_tick()
    assert logged(app)[-1].number > days * 1400
    assert max(app.erases) / days * 3653 < 10_000


def test_a_board_that_keeps_restarting_logs_it_once(app):
    app.variable("host_restart_cause", ctypes.c_uint8).value = Restart.WATCHDOG
    for _ in range(100):
        app.c.app_init()
    assert numbers_of_events(app) == [1]
    events = logged(app)  # asking is a sign that this run lasts
    assert [(e.kind, e.code, e.boot) for e in events] == [
        (EventKind.RESTART, Restart.WATCHDOG, boot) for boot in (1, 2)
    ]
