"""A simulated patrol of a building by a mobile base, with drift, a localiser, a kidnap and a restart."""
