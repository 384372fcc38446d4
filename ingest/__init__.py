"""Bytes to traces in SI and UTC. Formats are known by content: see docs/formats.md."""

from ingest.record import read

__all__ = ["read"]
