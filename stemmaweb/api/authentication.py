"""Bearer token authentication. Session cookies are ignored, which rules out cross-site request forgery."""

from contextlib import suppress

from django.contrib.auth.models import AnonymousUser
from django.db import OperationalError
from django.http import HttpRequest
from ninja.errors import AuthenticationError
from ninja.security import HttpBearer

from stemmaweb.api.models import Token


class PersonalToken(HttpBearer):
    """Sets `request.user`, which the access checks read."""

    def __call__(self, request: HttpRequest) -> object:
        request.user = AnonymousUser()
        if "Authorization" in request.headers and not super().__call__(request):
            raise AuthenticationError(message="This token is mistyped or has been revoked.")
        return request.user.is_authenticated

    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        if stored_token := Token.find_by_secret(token.strip()):
            request.user = stored_token.owner
            # Reading and exporting must still work when the disk is full.
            with suppress(OperationalError):
                stored_token.record_use()
        return stored_token


def allow_anonymous(request: HttpRequest) -> bool:
    return True


TOKEN_AUTH = PersonalToken()
# For endpoints that are public on a published tradition. In OpenAPI, an empty security requirement makes the
# token optional.
PUBLIC_ENDPOINT_OPTIONS: dict = {"auth": [TOKEN_AUTH, allow_anonymous], "openapi_extra": {"security": [{}]}}
