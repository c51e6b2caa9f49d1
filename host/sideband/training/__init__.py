"""Recipes, nested searches over held-out groups, and their scores.

jobs.py has `train` and `study`, which both run engine.py. A recipe (recipe.py) is a space of
candidates (space.py). A data set becomes a corpus of features (corpus.py), which is dealt into
folds (groups.py). Each outer fold gets a search (search.py) that races candidates in inner folds.
"""

from sideband.training.recipe import Recipe, load_recipe

__all__ = ["Recipe", "load_recipe"]
