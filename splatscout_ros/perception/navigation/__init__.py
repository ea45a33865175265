"""Which keyframes to look at, and the index that ranks them for a phrase."""
