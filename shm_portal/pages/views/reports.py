"""Reports and lists to download. Each takes the filters of the page that links to it."""

from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.views.decorators.http import require_safe
from pydantic import ValidationError

from shm_portal.pages.views.access import earthquake_of, user_of
from shm_portal.pages.views.assessments import assessment_of
from shm_portal.reports import assessment_report, earthquake_report, ranked_list, record_list
from shm_portal.triage.ranking import Filter


@require_safe
def assessment(request: HttpRequest, assessment_id: UUID) -> HttpResponse:
    return assessment_report.download(assessment_of(request, assessment_id), user_of(request))


@require_safe
def earthquake(request: HttpRequest, earthquake_id: UUID) -> HttpResponse:
    found = earthquake_of(request, earthquake_id)
    return earthquake_report.download(found, Filter.of(request.GET), user_of(request))


@require_safe
def earthquake_list(request: HttpRequest, earthquake_id: UUID, form: str) -> StreamingHttpResponse:
    found = earthquake_of(request, earthquake_id)
    return ranked_list.download(user_of(request).agency, found, Filter.of(request.GET), form)


@require_safe
def portfolio_list(request: HttpRequest, form: str) -> StreamingHttpResponse:
    return ranked_list.download(user_of(request).agency, None, Filter.of(request.GET), form)


@require_safe
def records_list(request: HttpRequest, form: str) -> StreamingHttpResponse:
    names = record_list.RecordListFilter.model_fields
    given = {name: request.GET[name] for name in names if request.GET.get(name)}
    try:
        wanted = record_list.RecordListFilter.model_validate(given)
    except ValidationError as error:
        raise Http404 from error
    return record_list.download(user_of(request).agency, wanted, form)
