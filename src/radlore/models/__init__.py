"""Recipes, the models that fitting them returns, and the model folder."""
