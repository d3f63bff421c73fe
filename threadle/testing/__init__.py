"""Tools for testing graphs and plugins offline."""
