"""Fitted classifiers as graphs, and graphs as C and MicroPython."""

from typing import Any

from sideband.compiler.compiled import Agreement, Compiled, compile_model
from sideband.compiler.graph import Graph

__all__ = ["Agreement", "Compiled", "Graph", "compile_model", "lower"]


def lower(fitted: Any) -> Graph:
    """The graph that answers as a fitted classifier, pipeline or search does."""
    # scikit-learn takes a second to import, and a saved graph has no need of it.
    from sideband.compiler import lowering

    return lowering.lower(fitted)
