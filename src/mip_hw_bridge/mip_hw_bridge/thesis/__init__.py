"""The `thesis` protocol, spoken by the original robot."""
