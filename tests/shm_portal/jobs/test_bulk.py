import io
import zipfile

import pytest

from shm_portal.jobs import bulk
from shm_portal.jobs.models import Job, Queue
from shm_portal.jobs.runner import run_next
from shm_portal.records import samples
from tests.support.shaking import MODERATE, record_csv


@pytest.mark.parametrize(("limit", "size"), [("BULK_BYTES", 100_000), ("BULK_SAMPLES", 7_999)])
def test_a_small_file_with_a_long_record_goes_to_the_bulk_worker(
    send, measurements_only, monkeypatch, limit, size
):
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("record.csv", record_csv(MODERATE))
    record = send(zipped.getvalue())
    monkeypatch.setattr(bulk, limit, size)

    assert run_next(Queue.VERDICT) and not run_next(Queue.VERDICT)
    assert Job.objects.values_list("queue", "status", "tries").get() == ("bulk", "queued", 0)
    assert not samples.current(record).exists()
    assert run_next(Queue.BULK)
    record.refresh_from_db()
    assert record.status == "done"
