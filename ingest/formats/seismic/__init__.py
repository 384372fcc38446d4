"""The formats of strong-motion networks and seismic recorders."""

from ingest.formats.seismic import (
    cosmos,
    csmip,
    esm,
    fdsn,
    kinemetrics_evt,
    knet,
    peer_at2,
    usgs_smc,
)

FORMATS = (csmip, cosmos, usgs_smc, esm, knet, kinemetrics_evt, peer_at2, fdsn)
