"""Which part of an assessment's plot is shown."""

from django import forms


class ViewForm(forms.Form):
    from_s = forms.FloatField(min_value=0, max_value=1e9)
    to_s = forms.FloatField(min_value=0, max_value=1e9)
    show = forms.RegexField(r"^[0-9]{1,6}(,[0-9]{1,6})*$", required=False)

    def clean_show(self) -> set[int]:
        return {int(index) for index in self.cleaned_data["show"].split(",") if index}

    def clean(self) -> None:
        if not self.errors and self.cleaned_data["from_s"] >= self.cleaned_data["to_s"]:
            raise forms.ValidationError("from_s must come before to_s.")
