"""The `framed` protocol, spoken by the firmware in this package."""
