"""Activity recognition from worn sensors. The core reaches it only through the registry."""
