"""E-mail addresses that are safe to put in a header and in an SMTP command."""

from typing import Annotated

from pydantic import AfterValidator


def deliverable(address: str) -> str:
    """The address with its domain in ASCII, which every mail server takes."""
    from email_validator import validate_email

    try:
        found = validate_email(address.strip(), check_deliverability=False, test_environment=True)
    except ValueError:
        raise ValueError("must be one e-mail address, such as name@example.org") from None
    return found.ascii_email or found.normalized


Address = Annotated[str, AfterValidator(deliverable)]
