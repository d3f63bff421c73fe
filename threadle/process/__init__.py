"""The only place that starts or ends a child process.

Each child gets a process session of its own and marks in its environment. Its descendants
inherit the marks, so one that has called `setsid` and lost its parent is still found.
"""
