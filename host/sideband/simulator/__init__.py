"""Motor and sensor models."""

from sideband.simulator.datasets import simulate
from sideband.simulator.fault import LABELS, Fault, growing, switched
from sideband.simulator.motor import Bearing, Motor
from sideband.simulator.population import plant_scenario, random_scenario, with_shift
from sideband.simulator.running import blocks, record, run
from sideband.simulator.scenario import Load, Scenario
from sideband.simulator.sensor import Sensor
from sideband.simulator.supply import Inverter, Supply

__all__ = [
    "LABELS",
    "Bearing",
    "Fault",
    "Inverter",
    "Load",
    "Motor",
    "Scenario",
    "Sensor",
    "Supply",
    "blocks",
    "growing",
    "plant_scenario",
    "random_scenario",
    "record",
    "run",
    "simulate",
    "switched",
    "with_shift",
]
