"""Finding and making the home, and homes that cannot be written."""

import errno
import json
import os
import shutil
import stat
import subprocess
from contextlib import closing
from types import SimpleNamespace

import pytest

from engross.home import MAX_PATH_BYTES
from engross.schemas.errors import InvalidSettings, Unavailable
from engross.settings import Settings
from engross.storage.stores import Stores
from engross.telemetry.reporting import report
from support import releases
from support.homes import ISSUE, Home
from support.site import ENGROSS

IS_ROOT = os.geteuid() == 0
BOUND_BY_MODES = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if IS_ROOT else []
OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]


@pytest.fixture
def below(tmp_path, monkeypatch):
    """The working folder, two below `tmp_path`."""
    folder = tmp_path / "2027" / "march"
    folder.mkdir(parents=True)
    monkeypatch.chdir(folder)
    monkeypatch.delenv("ENGROSS_HOME", raising=False)
    return folder


def test_the_nearest_home_above_is_used_and_only_a_new_one_is_announced(tmp_path, below, capsys):
    for folder in (tmp_path, below.parent):
        made = Settings(home=folder / ".engross").private_home()
        assert str(made) in capsys.readouterr().err
        assert Settings().private_home() == made
        assert capsys.readouterr().err == ""
    assert list(below.iterdir()) == []


@pytest.mark.skipif(not IS_ROOT, reason="only root can give a folder away")
@pytest.mark.parametrize("is_link", [False, True])
def test_another_users_home_is_used_only_by_name(tmp_path, below, monkeypatch, is_link):
    ours, theirs = Settings(home=tmp_path / ".engross").private_home(), below.parent / ".engross"
    if is_link:
        theirs.symlink_to(ours)
    else:
        theirs.mkdir(mode=0o700)
    os.lchown(theirs, 12345, 12345)
    assert Settings().home == ours

    monkeypatch.chdir(below.parent)
    with pytest.raises(InvalidSettings, match="belongs to another user"):
        Settings().private_home()
    assert Settings(home=theirs).private_home() == theirs.resolve()


def test_an_existing_folder_is_closed_to_others_aloud_and_is_not_hidden_from_git(tmp_path, capsys):
    (tmp_path / "notes.txt").touch()
    tmp_path.chmod(0o755)
    Settings(home=tmp_path).private_home()
    assert "from 755 to 700" in capsys.readouterr().err
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o700
    assert not (tmp_path / ".gitignore").exists()


def test_a_folder_that_everyone_shares_and_a_file_are_refused_as_the_home(tmp_path):
    (tmp_path / "file").touch()
    tmp_path.chmod(0o1777)
    for path, told in ((tmp_path, "shared with other users"), (tmp_path / "file", "not a folder")):
        with pytest.raises(InvalidSettings, match=told):
            Settings(home=path).private_home()
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o1777


def test_the_longest_path_works_and_a_longer_one_is_refused(tmp_path):
    start = tmp_path / ("é" * 100)
    longest = start / ("x" * (MAX_PATH_BYTES - len(bytes(start)) - 1))
    with closing(Stores(Settings(home=longest))) as stores:
        stores.erasures.scrub()
    with pytest.raises(InvalidSettings, match="shorter"):
        Stores(Settings(home=f"{longest}x"))


@pytest.mark.parametrize("name", [None, "out.pdf"])
def test_a_full_disk_is_named_wherever_it_is_met(name, capsys):
    assert report(OSError(errno.ENOSPC, "No space left on device", name), as_json=False) == 4
    assert "The disk is full" in capsys.readouterr().err


def test_an_embedded_server_that_refuses_is_explained_by_its_full_disk(tmp_path, monkeypatch, capsys):
    (tmp_path / "temporal.db").touch()
    monkeypatch.setenv("ENGROSS_HOME", str(tmp_path))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    report(Unavailable("Temporal did not answer or refused."), as_json=False)
    assert f"The disk of {tmp_path} is full" in capsys.readouterr().err


@pytest.fixture(scope="module")
def issued(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("issued"))
    home.run(*ISSUE, "--key", "k")
    return home.path


def test_a_read_only_home_is_read_and_writing_to_it_is_explained(issued, tmp_path):
    home = Home(tmp_path, "read #only")
    shutil.copytree(issued, home.path)
    subprocess.run(["chmod", "-R", "a-w", home.path], check=True)

    for command in ("status k", "list", "download k --out k.pdf", "verify k.pdf", "audit show k"):
        assert "job_" in home.run(*BOUND_BY_MODES, *ENGROSS, *command.split())[0]
    assert "is read-only" in home.run(*BOUND_BY_MODES, *ISSUE, "--key", "new", code=4)[1]


@pytest.mark.slow
def test_a_read_only_home_of_an_earlier_release_is_read_too(tmp_path):
    home = Home(tmp_path)
    releases.unpack(releases.FOLDER / "0.1.0", "sqlite-folder", home.path)
    subprocess.run(["chmod", "-R", "a-w", home.path], check=True)

    for command in ("status signed", "download signed --out k.pdf", "verify k.pdf", "audit show signed"):
        assert "job_" in home.run(*BOUND_BY_MODES, *ENGROSS, *command.split(), "--school", "northfield")[0]
    cancel = "cancel", "queued", "--school", "northfield"
    assert "is read-only" in home.run(*BOUND_BY_MODES, *ENGROSS, *cancel, code=4)[1]


def test_a_home_on_a_full_disk_is_read_and_writing_to_it_is_explained(issued, tmp_path):
    home = Home(tmp_path)
    home.path.mkdir()
    mount = 'mount -t tmpfs -o size=24m,mode=700 none "$ENGROSS_HOME"'
    if not shutil.which("unshare") or home.start(*OWN_MOUNTS, "sh", "-c", mount).wait():
        pytest.skip("needs `unshare`, and user namespaces that may mount")
    script = f'{mount}; cp -a "$0/." "$ENGROSS_HOME"; cat /dev/zero > "$ENGROSS_HOME/filler"; exec "$@"'
    on_full_disk = [*OWN_MOUNTS, "sh", "-c", script, issued]

    assert json.loads(home.run(*on_full_disk, *ENGROSS, "status", "k", "--json")[0])["status"] == "signed"
    assert "is full. Free some space" in home.run(*on_full_disk, *ISSUE, "--key", "new", code=4)[1]
