"""Bytes to traces in SI and UTC. Formats are known by content: see docs/formats.md."""

from ingest.record import ask_for_what_lacks, read, survey
from ingest.spool import in_turn, release

__all__ = ["ask_for_what_lacks", "in_turn", "read", "release", "survey"]
