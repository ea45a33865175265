"""What a policy may do with a map, by typed arguments and results. Nothing here knows of chat."""
