"""Paired timings of threadle and its peers. Run them with `scripts/bench`."""
