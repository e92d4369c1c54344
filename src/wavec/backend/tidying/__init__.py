"""Removes and shortens what allocation shows to be needless."""
