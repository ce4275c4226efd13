"""Turns any error into a status, a cause and a remedy."""

import os
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from memvault.errors import Busy, MemvaultError, NotFound, UsageError, explain
from memvault.redact import Redactor
from memvault.text import one_line, printable
from memvault.web.site import Forbidden

# Any other error of ours is about the state that the vault is in.
_STATUSES = ((UsageError, 400), (Forbidden, 403), (NotFound, 404), (Busy, 503), (MemvaultError, 409))


@dataclass(frozen=True)
class Failure:
    status: int
    cause: str
    remedy: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)


def failure_of(error: Exception) -> Failure:
    if isinstance(error, HTTPException):
        cause = "there is nothing at this address" if error.status_code == 404 else str(error.detail).lower()
        return Failure(error.status_code, cause, headers=error.headers or {})
    status = next((status for kind, status in _STATUSES if isinstance(error, kind)), 500)
    if isinstance(error, RequestValidationError):
        status, text = 400, _invalid(error)
    else:
        text = explain(error)
    if status == 500 and os.environ.get("MEMVAULT_DEBUG"):
        traceback.print_exception(error)
    cause, _, remedy = Redactor().redact(printable(text)).partition("\n")
    return Failure(status, cause, remedy)


def _invalid(error: RequestValidationError) -> str:
    """Return what is wrong with a request, followed by a line with the remedy if there is one."""
    problems = error.errors()
    if any(each["loc"] == ("body",) or each["type"] == "json_invalid" for each in problems):
        return "the body is not a JSON object\nSend one, with `Content-Type: application/json`."
    named = (f"{one_line('.'.join(map(str, each['loc'][1:])), 60)}: {each['msg']}" for each in problems[:5])
    return "; ".join(named)
