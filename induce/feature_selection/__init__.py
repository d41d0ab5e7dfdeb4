"""Feature selection before learning, by rough-set reducts or statistical tests."""
