"""Telling people: the outbox, its recipients and its deliveries."""
