import pytest

from support.homes import Home


@pytest.fixture
def home(tmp_path):
    """Its name holds what a URI, a shell or an option parser would misread."""
    home = Home(tmp_path, "-Batch #1 ?a=%41 \"é' [x]")
    yield home
    left = home.processes()
    home.kill()
    assert left == []
