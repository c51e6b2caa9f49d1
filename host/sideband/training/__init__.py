"""Recipes, nested searches over held-out groups, and their scores."""

from sideband.training.evaluating import evaluate
from sideband.training.jobs import Study, study, train
from sideband.training.recipe import Recipe, load_recipe

__all__ = ["Recipe", "Study", "evaluate", "load_recipe", "study", "train"]
