"""Quality flags, each with the words that complete "Channel X ..."."""

FLAGS = {
    "missing": "is missing from the record",
    "dead": "shows no motion",
    "copy": "is a copy of another channel",
    "clipped": "is clipped",
    "gap": "has a gap",
    "dropout": "stops responding during the shaking",
    "jump": "jumps, as if part of the record were cut out",
    "tilt": "ends tilted by over half a degree",
    "spike": "has spikes",
    "implausible": "is implausibly large, so its unit may be wrong",
    "reversed": "moves against the other levels, so an azimuth may be reversed",
    "gain": "disagrees with the other levels, so a gain, unit or clock may be wrong",
    "low_rate": "is sampled too slowly",
    "wrong_quantity": "does not hold accelerations",
    "clock": "is out of time with the other channels",
    "truncated": "comes from a file that was cut short",
}
