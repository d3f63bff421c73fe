"""For comparing a file's time with the time of day."""

FILE_CLOCK_LAG_S = 0.02
"""How much too early a file's time may be: the kernel takes it from a clock that moves in ticks."""
