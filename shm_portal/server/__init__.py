"""The processes of a running portal, and the supervisor that `serve` runs them under."""
