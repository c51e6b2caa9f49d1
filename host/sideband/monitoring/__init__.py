"""Follows boards for as long as they run: to the terminal, SQLite, a live page and MQTT."""

from sideband.monitoring.session import Monitor, monitor

__all__ = ["Monitor", "monitor"]
