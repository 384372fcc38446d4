from django import forms

from shm_portal.pages.forms.inspection import TextField


class ReasonForm(forms.Form):
    reason = TextField("Your reason", 1000, help_text="It goes into the history.")
