"""The formats of strong-motion networks and seismic recorders."""

from ingest.formats.seismic import csmip_v2, peer_at2, usgs_smc

FORMATS = (csmip_v2, usgs_smc, peer_at2)
