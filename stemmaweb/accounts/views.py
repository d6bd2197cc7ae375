"""Views for signing up, signing in, and changing a password or e-mail address."""

from collections.abc import Callable

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth import views as auth
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import PasswordResetForm
from django.contrib.messages.views import SuccessMessageMixin
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse_lazy

from stemmaweb.accounts import rate_limits
from stemmaweb.accounts.access import get_authenticated_user, render_expired_link
from stemmaweb.accounts.forms import EmailForm, NewPasswordForm, SignInForm, SignUpForm
from stemmaweb.accounts.models import SignUpLink


def get_site_features(request: HttpRequest) -> dict[str, bool]:
    """Context processor: the optional account features that are enabled."""
    return {"sends_email": settings.SENDS_EMAIL, "open_sign_up": settings.OPEN_SIGN_UP}


def sign_up_with_token(request: HttpRequest, token: str) -> HttpResponse:
    matching_links = SignUpLink.filter_by_token(token)
    if not matching_links.exists():
        return render_expired_link(request)
    # If two requests use the same link concurrently, only the one that deletes it creates an account.
    return _handle_sign_up(request, lambda: bool(matching_links.delete()[0]))


def sign_up_without_token(request: HttpRequest) -> HttpResponse:
    if not settings.OPEN_SIGN_UP:
        raise Http404
    return _handle_sign_up(request, lambda: True)


def _handle_sign_up(request: HttpRequest, authorize_sign_up: Callable[[], bool]) -> HttpResponse:
    form = SignUpForm(request.POST or None)
    if not form.is_valid():
        return render(request, "accounts/sign_up.html", {"form": form})
    with transaction.atomic():
        if not authorize_sign_up():
            return render_expired_link(request)
        login(request, form.save())
    return redirect("home")


class SignInView(auth.LoginView):
    form_class = SignInForm
    template_name = "accounts/sign_in.html"


class ChangePasswordView(SuccessMessageMixin, auth.PasswordChangeView):
    form_class = NewPasswordForm
    template_name = "accounts/password.html"
    success_url = reverse_lazy("home")
    success_message = "Your password is changed, and your other browsers are signed out."


class _PasswordResetEmailView(SuccessMessageMixin, auth.PasswordResetView):
    template_name = "accounts/password_reset.html"
    subject_template_name = "accounts/reset_subject.txt"
    email_template_name = "accounts/reset_email.txt"
    success_url = reverse_lazy("sign-in")
    success_message = "If an account has that address, a link is on its way. It works for three days."

    def form_valid(self, form: PasswordResetForm) -> HttpResponse:
        rate_limits.record_reset_email(self.request, form.cleaned_data["email"])
        return super().form_valid(form)


def request_password_reset(request: HttpRequest) -> HttpResponseBase:
    if not settings.SENDS_EMAIL:
        raise Http404
    return _PasswordResetEmailView.as_view()(request)


@login_required
def change_email(request: HttpRequest) -> HttpResponse:
    form = EmailForm(request.POST or None, instance=get_authenticated_user(request))
    if form.is_valid():
        form.save()
        messages.success(request, "Your e-mail address is saved.")
        return redirect("home")
    return render(request, "accounts/email.html", {"form": form})
