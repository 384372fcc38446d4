"""Quality flags, each with the words that complete "Channel X ..."."""

FLAGS = {
    "missing": "is missing from the record",
    "dead": "shows no motion",
    "copy": "is a copy of another channel",
    "clipped": "is clipped",
    "gap": "has a gap",
    "dropout": "stops responding during the shaking",
    "spike": "has spikes",
    "implausible": "is implausibly large, so its unit may be wrong",
    "reversed": "moves against the other levels, so its azimuth may be reversed",
    "gain": "disagrees in size with the other levels, so its gain or unit may be wrong",
    "low_rate": "is sampled too slowly",
    "wrong_quantity": "does not hold accelerations",
    "clock": "does not share its time span with the other channels",
    "truncated": "comes from a file that was cut short",
}
