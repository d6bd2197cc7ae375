"""Client errors, as {"detail": message}. Server errors propagate to `stemmaweb.core.error_views`."""

from collections.abc import Iterable, Mapping
from typing import Any

import pydantic
from django.conf import settings
from django.core.exceptions import PermissionDenied, RequestDataTooBig, SuspiciousOperation
from django.http import Http404, HttpRequest, JsonResponse
from django.http.multipartparser import MultiPartParserError
from django.urls import reverse
from ninja.errors import AuthenticationError, HttpError, ValidationError

from analysis.errors import InputError, LimitError
from stemmaweb.local_stemmata.persistence import ConflictError

CLIENT_ERROR_TYPES = (
    Http404,
    HttpError,
    InputError,
    MultiPartParserError,
    PermissionDenied,
    SuspiciousOperation,
    ValidationError,
)
_MAX_REPORTED_ERRORS = 5


class Refusal(pydantic.BaseModel):
    detail: str = pydantic.Field(description="The cause of the error, suitable for display to a user.")


def build_error_response(status: int, message: str, **headers: str) -> JsonResponse:
    return JsonResponse(
        {"detail": message}, status=status, headers=headers, json_dumps_params={"ensure_ascii": False}
    )


def handle_client_error(request: HttpRequest, error: Any) -> JsonResponse:
    match error:
        case AuthenticationError():
            return _build_unauthorized_response(
                request, error.message if "Authorization" in request.headers else ""
            )
        case Http404() if not request.user.is_authenticated:
            return _build_unauthorized_response(request, "")
        case Http404():
            # The same message for private and missing resources, so that their existence is not revealed.
            return build_error_response(
                404, "There is no such resource, or your account has no access to it."
            )
        case PermissionDenied():
            return build_error_response(403, str(error))
        case ConflictError():
            return build_error_response(409, str(error))
        case LimitError():
            return build_error_response(429, str(error))
        case ValidationError():
            # Strip the request part ("query", "body") from `loc` and, for a body, the argument name too.
            validation_errors = (
                error_detail | {"loc": error_detail["loc"][1 + (error_detail["loc"][0] == "body") :]}
                for error_detail in error.errors
            )
            return build_error_response(422, format_validation_errors(validation_errors))
        case InputError():
            return build_error_response(422, str(error))
        case HttpError(__cause__=InputError() | RequestDataTooBig() as cause):
            # Ninja wraps any exception raised while parsing the body.
            return (
                build_error_response(400, str(cause))
                if isinstance(cause, InputError)
                else handle_client_error(request, cause)
            )
        case HttpError():
            return build_error_response(error.status_code, error.message)
        case RequestDataTooBig():
            max_bytes = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
            return build_error_response(
                413, f"Apart from files, a request may have up to {max_bytes:,} bytes."
            )
    return build_error_response(400, f"The request cannot be read: {error}")


def _build_unauthorized_response(request: HttpRequest, message: str) -> JsonResponse:
    tokens_url = request.build_absolute_uri(reverse("tokens"))
    hint = (
        f"{message or 'This needs a token.'} Create one at {tokens_url} or "
        "with `stemmarium token NAME`, and send it in the header `Authorization: Bearer TOKEN`."
    )
    return build_error_response(401, hint, **{"WWW-Authenticate": "Bearer"})


def format_validation_errors(errors: Iterable[Mapping[str, Any]], *path_prefix: str) -> str:
    """Format the first few pydantic `errors` as "dotted.path: message.", prepending `path_prefix`."""
    message_by_type = {"extra_forbidden": "There is no such field", "missing": "This is required"}
    messages = []
    for error in list(errors)[:_MAX_REPORTED_ERRORS]:
        path = ".".join(map(str, (*path_prefix, *error["loc"]))) or "The JSON body"
        default_message = error["msg"].removeprefix("Value error, ").removesuffix(".")
        messages.append(f"{path}: {message_by_type.get(error['type'], default_message)}.")
    return " ".join(messages)
