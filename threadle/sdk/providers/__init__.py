"""Helpers that the providers of agent CLIs share."""
