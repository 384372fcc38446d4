from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from domain.channel import Channel
from shm_portal.pages.dated import settings_words
from shm_portal.pages.forms.channel import ChangeForm, ChannelForm, RetirementForm
from shm_portal.pages.views.access import editing, posted, structure_of
from shm_portal.pages.views.structures import save
from shm_portal.structures.models import Structure


@require_safe
def detail(request: HttpRequest, slug: str, channel_id: int) -> HttpResponse:
    structure = structure_of(request, slug)
    channel = _channel(structure, channel_id)
    context = {
        "structure": structure,
        "channel": channel.at(timezone.now()),
        "channel_id": channel_id,
        "at_first": settings_words(channel),
        "changes": [(change, settings_words(change)) for change in channel.changes],
    }
    return render(request, "structures/channel.html", context)


def edit(request: HttpRequest, slug: str, channel_id: int | None = None) -> HttpResponse:
    with editing(request, slug) as structure:
        channel = None if channel_id is None else _channel(structure, channel_id)
        form = ChannelForm(posted(request), structure.describe(), channel)
        if form.is_valid():
            message = f"Channel {form.cleaned_data['name']} is saved."
            response = save(request, form.description, structure, message)
            return redirect("channel-add", slug) if "another" in request.POST else response
    context = {"structure": structure, "form": form, "channel": channel, "channel_id": channel_id}
    return render(request, "structures/channel_edit.html", context)


def add_change(request: HttpRequest, slug: str, channel_id: int) -> HttpResponse:
    return _from_a_day(request, slug, channel_id, ChangeForm, "Record a change to")


def retire(request: HttpRequest, slug: str, channel_id: int) -> HttpResponse:
    return _from_a_day(request, slug, channel_id, RetirementForm, "Retire")


def _from_a_day(
    request: HttpRequest,
    slug: str,
    channel_id: int,
    form_class: type[ChangeForm | RetirementForm],
    action: str,
) -> HttpResponse:
    with editing(request, slug) as structure:
        channel = _channel(structure, channel_id)
        form = form_class(posted(request), structure.describe(), channel)
        if form.is_valid():
            save(request, form.description, structure, f"Channel {channel.name} is saved.")
            return redirect("channel", slug, channel_id)
    context = {"structure": structure, "form": form, "channel": channel, "channel_id": channel_id}
    return render(request, "structures/channel_dated.html", context | {"action": action})


@require_POST
def remove_change(request: HttpRequest, slug: str, channel_id: int) -> HttpResponse:
    with editing(request, slug) as structure:
        channel, description = _channel(structure, channel_id), structure.describe()
        kept = tuple(c for c in channel.changes if c.since.isoformat() != request.POST.get("since"))
        if kept != channel.changes:
            without = channel.model_copy(update={"changes": kept})
            channels = tuple(without if c == channel else c for c in description.channels)
            description = description.model_copy(update={"channels": channels})
            save(request, description, structure, "The change is removed.")
    return redirect("channel", slug, channel_id)


def remove(request: HttpRequest, slug: str, channel_id: int) -> HttpResponse:
    with editing(request, slug) as structure:
        channel = _channel(structure, channel_id)
        if request.method == "POST":
            description = structure.describe()
            others = tuple(other for other in description.channels if other != channel)
            without = description.model_copy(update={"channels": others})
            return save(request, without, structure, f"Channel {channel.name} is removed.")
    context = {"structure": structure, "channel": channel, "channel_id": channel_id}
    return render(request, "structures/channel_remove.html", context)


def _channel(structure: Structure, channel_id: int) -> Channel:
    row = get_object_or_404(structure.channels, pk=channel_id)
    return Channel(name=row.name, **row.settings)
