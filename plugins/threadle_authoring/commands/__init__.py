"""The commands that make, check, import and export graphs, and list what they can use."""
