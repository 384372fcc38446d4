"""The email that tells an inspector where to go. A job sends it, so no request waits for it."""

from uuid import UUID

from django.conf import settings

from shm_portal.agencies import mail
from shm_portal.agencies.models import User
from shm_portal.inspections import listing
from shm_portal.jobs import queue
from shm_portal.jobs.models import Job, Queue

KIND = "call-out"
MOST_LISTED = 50
RETRY_AFTER_S = 60.0  # times the number of tries so far
PRIORITY = 1e9  # it is brief, and someone is waiting for it
DRILL_PRIORITY = -0.5  # behind all real work, but ahead of the drill's own


def reaches(person: User) -> bool:
    return bool(settings.CAN_SEND_EMAIL and person.email)


def ask(assignee: User, drill_id: UUID | None) -> None:
    """Sent after the caller's commit. Batches that find it still waiting share one email."""
    if reaches(assignee):
        priority = DRILL_PRIORITY if drill_id else PRIORITY
        queue.enqueue(KIND, [f"{assignee.pk}/{drill_id or ''}"], Queue.BULK, priority)


def run(job: Job) -> None:
    assignee_id, drill_id = job.key.split("/")
    if _send(User.objects.get(pk=assignee_id), drill_id or None):
        queue.confirm(job, Job.Status.DONE)
    else:
        queue.renew(job, RETRY_AFTER_S * job.tries)


def give_up(job: Job) -> None:
    queue.confirm(job, Job.Status.FAILED)


def _send(assignee: User, drill_id: str | None) -> bool:
    """Their whole list as it stands, so the latest email is all they need. False if refused."""
    own = listing.InspectionFilter(status="open", mine=True)
    rows = listing.listed(assignee, own, with_drills=True).filter(drill=drill_id)
    count = rows.count()
    if not (count and assignee.is_active and reaches(assignee)):
        return True
    context = {
        "agency": assignee.agency,
        "drill": drill_id,
        "rows": rows.select_related("assigned_by")[:MOST_LISTED],
        "more": max(count - MOST_LISTED, 0),
        "site": mail.site(),
    }
    subject = f"{'DRILL: ' * bool(drill_id)}{count:,} structure{'s' * (count > 1)} to inspect"
    return mail.send(assignee.email, subject, "call_out", context)
