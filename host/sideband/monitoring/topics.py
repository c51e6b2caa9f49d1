"""MQTT topics, and what Home Assistant is told of them. A motor's name is never in a topic."""

from importlib.metadata import version
from typing import Any

from sideband.diagnosis.telling import FINDING_TITLES
from sideband.monitoring.motor import STALE, Message, Profile

DISCOVERY_ROOT = "homeassistant"
_VERSION = version("sideband")
_MEASURED = {"state_class": "measurement"}
_PROBLEM = "{'ok': 'OFF', 'watch': 'ON', 'alarm': 'ON'}.get(value_json.state, 'None')"
_CURRENT = "value_json.rms_amps | max if value_json.get('rms_amps') else None"

# Key -> component, name, the expression that reads it from the state topic, and other settings.
_Entities = dict[str, tuple[str, str, str, dict[str, Any]]]
_ENTITIES: _Entities = {
    "state": ("sensor", "State", "value_json.state", {}),
    "summary": ("sensor", "Verdict", "value_json.summary[:255]", {}),
    "problem": ("binary_sensor", "Problem", _PROBLEM, {"device_class": "problem"}),
    "current": (
        "sensor",
        "Current",
        _CURRENT,
        {"device_class": "current", "unit_of_measurement": "A", **_MEASURED},
    ),
    "supply": (
        "sensor",
        "Supply",
        "value_json.supply_hz",
        {"device_class": "frequency", "unit_of_measurement": "Hz", **_MEASURED},
    ),
}
_FINDINGS: _Entities = {
    name: ("sensor", title, f"value_json.findings.{name}.state", {})
    for name, title in FINDING_TITLES.items()
}


def motor_topic(serial: str, leaf: str) -> str:
    """A serial number is hexadecimal."""
    return f"sideband/{serial}/{leaf}"


def status_topic(monitor_id: str) -> str:
    return f"sideband/monitor-{monitor_id}/status"


def discovery(profile: Profile, monitor_id: str) -> dict[str, Message]:
    """The configuration of each entity, by its topic."""
    state_topic, node = motor_topic(profile.serial, "state"), f"sideband_{profile.serial}"
    online = {"topic": status_topic(monitor_id), "value_template": "{{ value_json.state }}"}
    fresh = {
        "topic": state_topic,
        "value_template": f"{{{{ 'offline' if value_json.state == '{STALE}' else 'online' }}}}",
    }
    device = {
        "identifiers": [node],
        "name": profile.title + " (virtual)" * (profile.source == "virtual"),
        "manufacturer": "Sideband",
        "model": profile.board,
    }
    configs = {}
    entities = _ENTITIES if profile.has_model else _ENTITIES | _FINDINGS
    for key, (component, name, expression, settings) in entities.items():
        tells_stale = key in ("state", "summary")
        configs[f"{DISCOVERY_ROOT}/{component}/{node}/{key}/config"] = settings | {
            "name": name,
            "unique_id": f"{node}_{key}",
            "state_topic": state_topic,
            "value_template": f"{{{{ {expression} }}}}",
            "availability": [online] if tells_stale else [online, fresh],
            "availability_mode": "all",
            "device": device,
            "origin": {"name": "Sideband", "sw_version": _VERSION},
        }
    return configs
