"""Programs that run in the peers' own environments, where Ordinate is not installed."""
