"""The command line: thin shells round `threadle.actions`."""
