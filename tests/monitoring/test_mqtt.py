import json
import re
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

import jinja2
import pytest
from paho.mqtt.client import MQTTv5
from paho.mqtt.subscribe import simple

import monitor_fleet
from local_broker import Subscriber, until
from sideband import SidebandError, monitor
from sideband.analysis import Status
from sideband.device.protocol import EventKind
from sideband.monitoring.broker import Broker

PASSWORD = "s3/cr#t@?x"


@pytest.fixture
def listen(stack):
    return lambda server, **options: stack.enter_context(Subscriber(server.port, **options))


def assert_keys_of_diagnose(payload):
    assert {"supply_hz", "slip"} < set(payload)
    assert set(payload["findings"]) == {"rotor", "stator", "mechanical", "bearing"}
    assert all(each["state"] and each["reason"] for each in payload["findings"].values())


def last_state(heard, state):
    return until(lambda: [each for each in heard.payloads("state")[-1:] if each["state"] == state])[
        0
    ]


def test_readings_and_alarms_are_published(rack, watch, broker, listen, board, broken, healthy):
    server = broker()
    heard, board.name = listen(server, topic="sideband/#"), "a/+/#"
    watched = watch(rack(board).urls, mqtt=server.url)
    board.log(EventKind.SETTINGS_CHANGED)
    story = [(healthy, None), (broken, None), (broken, None), (healthy, Status.STOPPED)]
    for board.playing, board.state in [*story, (healthy, None)]:
        watched.window(board)
    watched.close()
    until(lambda: [each["state"] for each in heard.payloads("status")] == ["online", "offline"])
    assert heard.payloads("reading") == watched.of("reading")
    alarms = [(a["window"], a["previous_state"], a["state"]) for a in heard.payloads("alarm")]
    assert alarms == [(2, "ok", "alarm"), (5, "alarm", "ok")]
    assert heard.payloads("state")[-1]["state"] == "stale"
    assert heard.payloads("event")
    for topic, payload in heard.heard:
        assert_keys_of_diagnose(payload)
        if not topic.endswith("/status"):
            assert re.fullmatch(f"sideband/{board.serial}/[a-z]+", topic)
            assert (payload["name"], payload["source"]) == ("a/+/#", "virtual")


def test_the_queue_outlasts_the_broker_and_the_monitor(rack, watch, broker, listen, board):
    server, urls = broker(), rack(board).urls
    heard = listen(server)
    server.stop()
    first = watch(urls, mqtt=server.url)
    first.window(board)
    first.window(board)
    first.close()
    assert "2 messages wait" in first.notices()
    second = watch(urls, mqtt=server.url)
    second.window(board)
    board.plugged = False
    until(lambda: second.of("event"))
    server.start()
    until(lambda: heard.payloads("event"))
    assert [each["window"] for each in heard.payloads("reading")] == [1, 2, 3]
    assert {each["state"] for each in heard.payloads("state")} == {"stale"}


def test_a_killed_monitor_leaves_its_will_and_a_state_that_expires(rack, broker, listen, board):
    server = broker()
    heard = listen(server)
    command = [sys.executable, "-m", "sideband", "monitor", "--mqtt", server.url, "--port"]
    with subprocess.Popen([*command, *rack(board).urls]) as process:
        try:
            until(lambda: board.asked_after == 0)
            board.windows = 1
            last_state(heard, "ok")
        finally:
            process.kill()
    until(lambda: heard.payloads("status")[-1]["state"] == "offline")
    assert_keys_of_diagnose(heard.payloads("status")[-1])
    kept = simple("sideband/+/state", hostname="127.0.0.1", port=server.port, protocol=MQTTv5)
    assert 0 < kept.properties.MessageExpiryInterval <= 2 * board.window_s + 10


def test_home_assistant_reads_each_entity_and_loses_a_silent_motor(
    rack, watch, broker, listen, board, broken
):
    server, board.playing, board.name = broker(), broken, "{{ pump }}"
    watched = watch(rack(board).urls, mqtt=server.url)
    reading = watched.window(board)
    heard = listen(server)  # late, as after a restart of Home Assistant

    def entities():
        latest, found = dict(heard.heard), {}

        def value(topic, template):
            return jinja2.Template(template).render(value_json=latest[topic])

        for topic, config in latest.items():
            if match := re.fullmatch(r"homeassistant/\w+/[\w-]+/([\w-]+)/config", topic):
                says = {value(a["topic"], a["value_template"]) for a in config["availability"]}
                shown = value(config["state_topic"], config["value_template"])
                found[match[1]] = shown if says == {"online"} else "unavailable"
        return found

    last_state(heard, "alarm")
    until(lambda: len(heard.payloads("config")) == 9 and heard.payloads("status"))
    assert len({each["unique_id"] for each in heard.payloads("config")}) == 9
    assert heard.payloads("config")[0]["device"]["name"] == "{{ pump }} (virtual)"
    shown = entities()
    assert (shown["state"], shown["problem"], shown["rotor"]) == ("alarm", "ON", "alarm")
    assert float(shown["current"]) == max(reading["rms_amps"])
    board.plugged = False
    last_state(heard, "stale")
    shown = entities()
    assert shown.pop("state") == "stale" and "socket://" in shown.pop("summary")
    assert set(shown.values()) == {"unavailable"}


@pytest.fixture
def self_signed(program, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    making = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=broker"
    making += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [program("openssl"), *making.split(), "-keyout", key, "-out", certificate], check=True
    )
    return key, certificate


@pytest.fixture
def guarded_broker(broker, program, self_signed, tmp_path):
    """TLS, a password, and leave to use sideband/ alone."""
    key, certificate = self_signed
    passwords = tmp_path / "passwords"
    subprocess.run(
        [program("mosquitto_passwd"), "-c", "-b", passwords, "plant", PASSWORD], check=True
    )
    (tmp_path / "acl").write_text("user plant\ntopic sideband/#\n")
    files = {"certfile": certificate, "keyfile": key, "password_file": passwords}
    server = broker(*(f"{name} {path}" for name, path in files.items()), f"acl_file {tmp_path}/acl")
    return server, certificate


def test_a_login_over_tls_works_and_is_written_nowhere(rack, watch, guarded_broker, listen, board):
    server, ca = guarded_broker

    def log_in(client):
        client.tls_set(str(ca))
        client.username_pw_set("plant", PASSWORD)

    heard = listen(server, prepare=log_in)
    url = f"mqtts://plant:{PASSWORD}@127.0.0.1:{server.port}"
    watched = watch(rack(board).urls, mqtt=url, mqtt_ca=ca, web_port=0)
    watched.window(board)
    until(lambda: heard.payloads("reading") and "refuses homeassistant/" in watched.notices())
    server.stop()

    def page_with_trouble():
        page = build_opener(ProxyHandler({})).open(watched.monitor.url + "api/motors").read()
        return json.loads(page)["broker"] and page

    page = until(page_with_trouble)
    assert f"127.0.0.1:{server.port}" in json.loads(page)["broker"]
    watched.close()
    written = (
        page + repr([watched.said, heard.heard]).encode() + watched.monitor.database.read_bytes()
    )
    assert b"s3/" not in written and b"plant" not in written


def test_a_wrong_certificate_or_login_is_an_error(
    sideband, rack, running, guarded_broker, board, monkeypatch
):
    (server, ca), urls = guarded_broker, rack(board).urls
    running(board)
    monkeypatch.setenv("SIDEBAND_MQTT_USERNAME", "plant")
    monkeypatch.setenv("SIDEBAND_MQTT_PASSWORD", PASSWORD)

    def run(place, *options):
        url = f"mqtts://{place}:{server.port}"
        done = sideband("monitor", "--port", *urls, "--count", 1, "--mqtt", url, *options)
        assert "s3/" not in done.output and "wrong" not in done.output.replace(str(ca.parent), "")
        return done.exit_code, done.stderr

    for words, (status, said) in (
        ("not trusted", run("127.0.0.1")),
        ("not trusted", run("localhost", "--mqtt-ca", ca)),
        ("refused the login", run("plant:wrong@127.0.0.1", "--mqtt-ca", ca)),
    ):
        assert status == 2 and words in said
    status, said = run("127.0.0.1", "--mqtt-ca", ca)
    assert status == 0 and "Publishing" in said and "wait" not in said


def test_a_client_certificate_is_shown(rack, watch, broker, board, self_signed, tmp_path):
    (key, ca), both = self_signed, tmp_path / "both.pem"
    both.write_bytes(ca.read_bytes() + key.read_bytes())
    files = f"certfile {ca}", f"keyfile {key}", f"cafile {ca}"
    server = broker(*files, "require_certificate true", "use_identity_as_username true")
    options = {"port": rack(board).urls, "mqtt": f"mqtts://127.0.0.1:{server.port}", "mqtt_ca": ca}
    for certificate, accepted in ((None, False), (both, True)):
        watched = watch(**options, mqtt_cert=certificate)
        watched.close()
        assert ("Publishing" in watched.notices()) == accepted
    with pytest.raises(SidebandError, match="its key"):
        monitor(**options, mqtt_cert=ca)


def test_what_the_broker_refuses_stays_queued(rack, watch, broker, board, tmp_path):
    (tmp_path / "acl").write_text("topic sideband/+/status\n")
    server = broker("allow_anonymous true", f"acl_file {tmp_path}/acl")
    watched = watch(rack(board).urls, mqtt=server.url, discovery=False)
    watched.window(board)
    watched.close()
    assert "refuses sideband/" in watched.notices() and "1 message waits" in watched.notices()


def test_two_monitors_never_share_a_queue(rack, watch, broker, board):
    server, urls = broker(), rack(board).urls
    watch(urls, mqtt=server.url)
    with pytest.raises(SidebandError, match="its own --db"):
        monitor(urls, mqtt=server.url)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        (" MQTT://Plant.example/ ", ("plant.example", 1883, None, None)),
        ("mqtts://a%40b:p%3A%25@[::1]", ("::1", 8883, "a@b", "p:%")),
        ("mqtt://me:1/2#3@4@plant.example:99", ("plant.example", 99, "me", "1/2#3@4")),
    ],
)
def test_a_url_is_read_as_typed(url, expected):
    found = Broker.from_url(url)
    assert (found.host, found.port, found.username, found.password) == expected
    assert "password" not in repr(found)


@pytest.mark.parametrize(
    "url",
    [
        "me:secret@host",
        "http://me:secret@host",
        "mqtt://me:secret",
        "mqtt://me:secret@",
        "mqtt://a..b",
    ],
)
def test_a_bad_url_is_refused_and_not_repeated(url):
    with pytest.raises(SidebandError, match="mqtts://") as raised:
        Broker.from_url(url)
    assert "secret" not in str(raised.value)


def test_a_fleet_loses_no_reading_when_the_broker_restarts(program, healthy, broken):
    result = monitor_fleet.measure(program("mosquitto"), [healthy, broken], 20, 10, window_s=0)
    assert (result.while_away, result.stored, result.published) == (40, 200, 200)
