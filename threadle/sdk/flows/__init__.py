"""Workflows in Python, as the user's code sees them. The plugin `threadle_python` serves them."""
