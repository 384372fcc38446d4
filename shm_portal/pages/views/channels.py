from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from domain.channel import Channel
from shm_portal.pages.forms.channel import ChannelForm
from shm_portal.pages.views.access import editing, posted
from shm_portal.pages.views.structures import save
from shm_portal.structures.models import Structure


def edit(request: HttpRequest, slug: str, channel_id: int | None = None) -> HttpResponse:
    with editing(request, slug) as structure:
        channel = None if channel_id is None else _channel(structure, channel_id)
        form = ChannelForm(posted(request), structure.describe(), channel)
        if form.is_valid():
            message = f"Channel {form.cleaned_data['name']} is saved."
            response = save(request, form.description, structure, message)
            return redirect("channel-add", slug) if "another" in request.POST else response
    context = {"structure": structure, "form": form, "channel": channel, "channel_id": channel_id}
    return render(request, "structures/channel.html", context)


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
