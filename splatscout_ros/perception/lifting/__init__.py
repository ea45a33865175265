"""From masks to a surface, where real depth and real poses fall short."""
