from django import template

from shm_portal.drills import queries
from shm_portal.drills.models import Drill
from shm_portal.earthquakes.models import Earthquake

register = template.Library()


@register.simple_tag
def drill_progress(earthquake: Earthquake) -> queries.Progress | None:
    drills = Drill.objects.filter(pk=earthquake.pk).select_related("earthquake")
    return next(iter(queries.progress(list(drills))), None) if earthquake.is_drill else None


@register.simple_tag
def real_earthquake(drill: Drill) -> Earthquake | None:
    return queries.real_earthquake(drill)
