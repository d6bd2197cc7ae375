"""Forms for signing up, signing in, and changing a password or e-mail address."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, UserCreationForm
from django.core.exceptions import ValidationError

from stemmaweb.accounts import rate_limits
from stemmaweb.accounts.models import User

_EMAIL_LABELS = {"email": "E-mail address"}
_EMAIL_HELP_TEXTS = {"email": "Optional. It serves only to reset your password, and nobody else sees it."}


class SignUpForm(UserCreationForm):
    class Meta:
        model = User
        fields = ["username", "email"]
        labels = {"username": "Account name", **_EMAIL_LABELS}
        help_texts = {"username": "One word. Colleagues will see it beside your work.", **_EMAIL_HELP_TEXTS}

    def __init__(self, data: object = None, *, email: str = "") -> None:
        super().__init__(data, initial={"email": email})
        if not settings.SENDS_EMAIL:
            del self.fields["email"]

    def clean_username(self) -> str:
        username = self.cleaned_data["username"]
        if User.objects.filter(folded_name=User.normalize_username(username).casefold()).exists():
            raise ValidationError("Another account has this name.")
        return username


class SignInForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {
        "invalid_login": "The account name or the password is wrong. Capital letters count in a password."
    }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].label = "Account name"

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        assert self.request
        with rate_limits.limit_sign_in_attempts(self.request, self.cleaned_data["username"]):
            return super().clean()


class NewPasswordForm(PasswordChangeForm):
    def clean_old_password(self) -> str:
        assert isinstance(self.user, User)
        with rate_limits.limit_password_confirmations(self.user):
            return super().clean_old_password()


class EmailForm(forms.ModelForm):
    # Required because control of the e-mail address allows a password reset.
    current_password = forms.CharField(
        label="Your password", strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )

    class Meta:
        model = User
        fields = ["email"]
        labels = _EMAIL_LABELS
        help_texts = _EMAIL_HELP_TEXTS

    def clean_current_password(self) -> None:
        with rate_limits.limit_password_confirmations(self.instance):
            if not self.instance.check_password(self.cleaned_data["current_password"]):
                raise ValidationError("This is not your password.")
