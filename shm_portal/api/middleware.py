"""Gives the API's error shape to refusals that no API view made, such as a crash."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse

from shm_portal.api.errors import refusal

View = Callable[[HttpRequest], HttpResponse]
DETAILS = {
    400: "The request was refused. Check its host name against SHM_PUBLIC_URL.",
    404: "No such call. Every path begins with /api/v1/ and ends with a slash.",
    500: "The portal failed to answer. Do not take a missing verdict to mean no damage.",
}


def json_refusals(get_response: View) -> View:
    def answer(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        status, is_json = response.status_code, "json" in response.get("Content-Type", "")
        if status < 400 or is_json or not request.path.startswith("/api/"):
            return response
        detail = DETAILS.get(status, response.reason_phrase)
        response.content = JsonResponse(refusal(status, detail)).content
        response["Content-Type"] = "application/json"
        response["Content-Length"] = len(response.content)
        return response

    return answer
