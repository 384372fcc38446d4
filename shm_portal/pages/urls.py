from django.contrib.auth import views as auth
from django.urls import include, path

from shm_portal.pages.views import accounts, assessments, channels, portfolio, records, structures

of_structure = [
    path("", structures.detail, name="structure"),
    path("edit/", structures.edit, name="structure-edit"),
    path("import/", structures.from_toml, name="structure-replace"),
    path("description.toml", structures.as_toml, name="structure-toml"),
    path("upload/", records.upload, name="upload"),
    path("channels/add/", channels.edit, name="channel-add"),
    path("channels/<int:channel_id>/", channels.edit, name="channel-edit"),
    path("channels/<int:channel_id>/remove/", channels.remove, name="channel-remove"),
]
of_record = [
    path("", records.detail, name="record"),
    path("supply/", records.supply, name="record-supply"),
    path("withdraw/", records.withdraw, name="record-withdraw"),
    path("restore/", records.restore, name="record-restore"),
    path("files/<int:file_id>/", records.download, name="record-file"),
]
of_assessment = [
    path("", assessments.detail, name="assessment"),
    path("description.toml", assessments.as_toml, name="assessment-toml"),
    path("timeline.json", assessments.figure, name="timeline"),
]
urlpatterns = [
    path("", portfolio.portfolio, name="portfolio"),
    path("login/", auth.LoginView.as_view(template_name="accounts/login.html"), name="login"),
    path("logout/", auth.LogoutView.as_view(), name="logout"),
    path("password/", accounts.PasswordChange.as_view(), name="password"),
    path("add-structure/", structures.edit, name="structure-add"),
    path("import-structure/", structures.from_toml, name="structure-import"),
    path("structures/<slug:slug>/", include(of_structure)),
    path("records/<uuid:record_id>/", include(of_record)),
    path("assessments/<uuid:assessment_id>/", include(of_assessment)),
]
