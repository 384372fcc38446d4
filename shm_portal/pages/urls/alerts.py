from django.urls import path

from shm_portal.pages.views import alerts, maintenance, recipients

_ALERT = "alerts/<uuid:alert_id>/"
_RECIPIENT = "alerts/recipients/<uuid:recipient_id>/"

urlpatterns = [
    path("alerts/", alerts.alerts, name="alerts"),
    path("alerts/list.<slug:form>", alerts.alert_list, name="alert-list"),
    path("alerts/acknowledge/", alerts.acknowledge_all, name="alerts-acknowledge"),
    path(_ALERT, alerts.alert, name="alert"),
    path(f"{_ALERT}acknowledge/", alerts.acknowledge, name="alert-acknowledge"),
    path(f"{_ALERT}escalate/", alerts.escalate, name="alert-escalate"),
    path("alerts/recipients/", recipients.listing, name="recipients"),
    path("alerts/recipients/mine/", recipients.mine, name="recipient-mine"),
    path("alerts/recipients/member/", recipients.add_person, name="recipient-person"),
    path("alerts/recipients/webhook/", recipients.add_webhook, name="recipient-webhook"),
    path(_RECIPIENT, recipients.edit, name="recipient"),
    path(f"{_RECIPIENT}remove/", recipients.remove, name="recipient-remove"),
    path(f"{_RECIPIENT}secret/", recipients.replace_secret, name="recipient-secret"),
    path(f"{_RECIPIENT}test/", recipients.test, name="recipient-test"),
    path("alerts/deliveries/", recipients.deliveries, name="deliveries"),
    path("alerts/deliveries/list.<slug:form>", recipients.delivery_list, name="delivery-list"),
    path("alerts/deliveries/<uuid:delivery_id>/retry/", recipients.retry, name="delivery-retry"),
    path("alerts/maintenance/", maintenance.listing, name="maintenance"),
    path("alerts/maintenance/<uuid:window_id>/end/", maintenance.end, name="maintenance-end"),
    path("structures/<slug:slug>/maintenance/", maintenance.plan, name="maintenance-new"),
]
