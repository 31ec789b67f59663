"""Models of radio propagation, which need no logs and no network."""
