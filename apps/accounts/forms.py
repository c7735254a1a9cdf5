from django import forms
from django.contrib.auth.password_validation import validate_password

from apps.accounts.models import Role, User


class UserForm(forms.ModelForm):  # type: ignore[type-arg]
    """Makes a user or, with an instance, changes one. An empty password leaves theirs as it is."""

    secret = forms.CharField(required=False, strip=False)

    class Meta:
        model = User
        fields = ("username", "role", "is_active")

    def clean_secret(self) -> str:
        secret: str = self.cleaned_data["secret"]
        if secret or not self.instance.pk:
            validate_password(secret)
        return secret

    def save(self, commit: bool = True) -> User:
        if self.cleaned_data["secret"]:
            self.instance.set_password(self.cleaned_data["secret"])
        return super().save(commit)  # type: ignore[no-any-return]


class TokenForm(forms.Form):
    name = forms.CharField()
    role = forms.ChoiceField(choices=Role.choices)
    pipeline = forms.CharField(required=False)
    cluster = forms.CharField(required=False)
    days = forms.IntegerField(required=False)
