"""Motor and sensor models."""

from sideband.simulator.sensor import Sensor

__all__ = ["Sensor"]
