"""The operations that a graph is made of, with their NumPy reference."""

from sideband.compiler.layers.base import Branches, Chain, Layer, Select
from sideband.compiler.layers.columns import Activation, Clip, Recode, Scale
from sideband.compiler.layers.distances import (
    BoxedNeighbours,
    DotKernel,
    Gaussians,
    Neighbours,
    Radial,
)
from sideband.compiler.layers.linear import Dense, Guarded, IntegerDense, Products, UnitLength
from sideband.compiler.layers.outputs import (
    Complement,
    Coupling,
    Curves,
    Lift,
    LogisticMean,
    Normalise,
    Posterior,
    Softmax,
    Votes,
)
from sideband.compiler.layers.trees import Oblivious, Splits, Trees

__all__ = [
    "Activation",
    "BoxedNeighbours",
    "Branches",
    "Chain",
    "Clip",
    "Complement",
    "Coupling",
    "Curves",
    "Dense",
    "DotKernel",
    "Gaussians",
    "Guarded",
    "IntegerDense",
    "Layer",
    "Lift",
    "LogisticMean",
    "Neighbours",
    "Normalise",
    "Oblivious",
    "Posterior",
    "Products",
    "Radial",
    "Recode",
    "Scale",
    "Select",
    "Softmax",
    "Splits",
    "Trees",
    "UnitLength",
    "Votes",
]
