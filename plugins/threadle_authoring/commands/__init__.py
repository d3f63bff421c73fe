"""The commands that list, make, check, import and export graphs."""
