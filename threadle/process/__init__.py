"""The only place that starts or ends a child process.

Agents, commands, custom nodes and MCP servers each run under a supervisor, which knows all of their
descendants. Every child also gets marks in its environment. They find what has no supervisor: a
short program, or the descendants of a supervisor that was killed.
"""
