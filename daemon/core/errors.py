"""Failures that a user can act on. Any other exception is a bug in the hub."""


class HubError(Exception):
    """Its text is shown as it is, so it names the cause and, where there is one, the way out."""

    category = "internal"
    status = 500


class Invalid(HubError):
    category = "invalid"
    status = 400


class Unauthorized(HubError):
    category = "unauthorized"
    status = 401


class Forbidden(HubError):
    category = "forbidden"
    status = 403


class NotFound(HubError):
    category = "not_found"
    status = 404


class Conflict(HubError):
    category = "conflict"
    status = 409


class TooLarge(HubError):
    category = "too_large"
    status = 413


class Unavailable(HubError):
    category = "unavailable"
    status = 503


class Overdue(Unavailable):
    """Work passed its deadline. Unless it was killed, it may still finish."""
