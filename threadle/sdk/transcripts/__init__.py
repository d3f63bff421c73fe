"""Helpers for reading the sessions that agent CLIs store."""
