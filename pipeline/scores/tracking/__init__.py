"""The versions of a condition's decisions, as logs are replaced and amendments made."""
