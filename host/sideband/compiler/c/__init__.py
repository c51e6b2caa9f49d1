"""Graphs as stand-alone C99 headers."""
