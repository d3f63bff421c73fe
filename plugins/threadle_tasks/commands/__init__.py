"""The commands `do`, `init`, `review` and `land`."""
