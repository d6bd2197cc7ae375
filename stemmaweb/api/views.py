"""The API's entry point, the token management page and the API reference page."""

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt

from stemmaweb.accounts.access import get_authenticated_user
from stemmaweb.api.models import Token
from stemmaweb.core.integers import get_integer_parameter
lazy from stemmaweb.api.application import dispatch_request


class TokenForm(forms.ModelForm):
    class Meta:
        model = Token
        fields = ["name"]
        labels = {"name": "What is it for?"}
        help_texts = {"name": "For instance “Notebook on my laptop”. Only you see this."}


@never_cache
@login_required
def manage_tokens(request: HttpRequest) -> HttpResponse:
    owner = get_authenticated_user(request)
    if "revoke" in request.POST:
        token = get_object_or_404(owner.tokens, pk=get_integer_parameter(request.POST, "revoke"))
        token.delete()
        messages.success(request, f"The token “{token}” no longer works.")
        return redirect("tokens")
    form, secret = TokenForm(request.POST or None), None
    if form.is_valid():
        # Rendered without a redirect, so that the secret is never stored in a session or cookie.
        secret = Token.issue_secret(owner, form.cleaned_data["name"])
    traditions_url = request.build_absolute_uri(reverse("api", args=["traditions"]))
    context = {
        "form": form,
        "secret": secret,
        "tokens": owner.tokens.all(),
        "example": f'curl -H "Authorization: Bearer {secret or "TOKEN"}" {traditions_url}',
    }
    return render(request, "api/tokens.html", context)


def show_api_reference(request: HttpRequest) -> HttpResponse:
    return render(request, "api/reference.html")


@csrf_exempt
def dispatch_api_request(request: HttpRequest, endpoint: str) -> HttpResponseBase:
    # Imported lazily: building the endpoints takes 0.3 s, and many sites never use the API.
    return dispatch_request(request)
