"""What goes when a drill does."""

from uuid import UUID

from shm_portal.alerts.models import Alert, Delivery


def forget_drill(drill_id: UUID) -> None:
    """Its messages that have not gone yet never will."""
    Alert.objects.filter(earthquake=drill_id, is_drill=True).delete()
    Delivery.objects.filter(earthquake=drill_id, is_drill=True).delete()
