"""The project's own workflow files, which the canvas edits in place."""
