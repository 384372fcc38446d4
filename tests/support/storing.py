from shm_portal.records import samples


def store(record, traces):
    """Gives a record these traces, as its job would."""
    samples.publish(record, samples.stage(record, traces))
    samples.prune(record)
    return record
