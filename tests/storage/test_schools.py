import pytest

from engross.schemas.errors import InvalidRequest

pytestmark = pytest.mark.sqlite_only


async def test_no_pin_or_webhook_token_is_sealed_into_the_chain(site):
    with pytest.raises(InvalidRequest, match="signing_password_env"):
        await site.engross.schools.set(signing_key="pkcs11:token=t?module-path=m.so&pin-value=4321")
    await site.engross.schools.set(webhook_url="https://example.org/hooks/TOKEN")

    assert [entry["webhook_url"] for entry in site.entries("school.changed")] == ["example.org"]
