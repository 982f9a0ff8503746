"""Addresses are only classified here. Nothing is connected to."""

import pytest

from engross.outbound import is_plainly_private, is_public
from engross.schemas.schools import SchoolSettings

PRIVATE = """127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.9 192.168.1.1 169.254.7.7 100.64.0.1 224.0.0.1
255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fc00::1 fec0::1 ff0e::1
::ffff:10.1.2.3 ::10.1.2.3 64:ff9b::a01:203 2002:a01:203::"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_an_address_off_the_open_internet_is_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["93.184.215.14", "2606:2800:21f::1", "::ffff:93.184.215.14"])
def test_an_address_on_the_open_internet_is_public(address):
    assert is_public(address)


@pytest.mark.parametrize(
    "host", ["localhost", "App.LOCALHOST.", "0x7f.1", "2130706433", "[::1]", "a@10.0.0.1:80"]
)
def test_a_private_host_is_plain_however_it_is_spelt(host):
    assert is_plainly_private(SchoolSettings(webhook_url=f"http://{host}/hook").webhook_url)


def test_a_name_is_left_for_the_moment_of_sending():
    assert not is_plainly_private("https://localhost.example.org/hook")
