"""Folds one machine instruction into another, before allocation."""
