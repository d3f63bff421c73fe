"""Tools for testing graphs and plugins offline.

For the fixtures, put `pytest_plugins = ["threadle.testing"]` in your `conftest.py`.
"""

pytest_plugins = ["threadle.testing.fixtures"]
