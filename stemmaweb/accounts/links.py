"""Single-use sign-up and password reset links, as URL paths, for the administrator to distribute."""

from django.contrib.auth.tokens import default_token_generator
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from analysis.errors import InputError
from stemmaweb.accounts.models import SignUpLink, User


def create_sign_up_path() -> str:
    return reverse("sign-up", args=[SignUpLink.issue_token()])


def create_first_account_path() -> str | None:
    """Return a new sign-up path and revoke earlier ones, or None if any account has a usable password."""
    if any(user.has_usable_password() for user in User.objects.only("password")):
        return None
    SignUpLink.objects.all().delete()
    return create_sign_up_path()


def create_password_reset_path(username: str) -> str:
    try:
        user = User.objects.get_by_natural_key(username)
    except User.DoesNotExist:
        usernames = (
            ", ".join(User.objects.filter(is_active=True).values_list("username", flat=True)) or "none"
        )
        raise InputError(f"There is no account “{username}”. The accounts are: {usernames}.") from None
    encoded_user_id = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("set-password", args=[encoded_user_id, default_token_generator.make_token(user)])
