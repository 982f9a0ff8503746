"""Backup and restore, with the commands of docs/operations.md, onto a Temporal that knows nothing."""

import os
import re
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

from pydantic import SecretStr

from support.programs import fetched
from support.site import Site, new_namespace, sample
from support.stand_ins import HookedRenderer
from support.troubles import Gate, fail

MANUAL = Path(__file__).parents[2] / "docs" / "operations.md"


def run_from_manual(heading, folder, postgres, minio, database_url, blob_url):
    section = MANUAL.read_text().partition(f"### {heading}\n")[2]
    script = re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1]
    remote = {
        "TYPE": "s3",
        "PROVIDER": "Minio",
        "ENDPOINT": f"http://{minio.host}",
        "ACCESS_KEY_ID": "engross",
        "SECRET_ACCESS_KEY": minio.secret,
    }
    environment = {
        "PATH": os.pathsep.join(map(str, [postgres.bin, fetched("rclone", "rclone").parent, os.defpath])),
        "HOME": str(folder),
        "ENGROSS_DATABASE_URL": database_url.get_secret_value(),
        "BUCKET": blob_url.get_secret_value().rpartition("/")[2],
        **{f"RCLONE_CONFIG_STORE_{name}": value for name, value in remote.items()},
    }
    subprocess.run(["sh", "-euc", script], cwd=folder, env=environment, check=True)


def copy_of_the_stores(site, request, folder):
    """The settings of the copy."""
    if not site.settings.production:
        return {"home": shutil.copytree(site.settings.home, folder / "restored")}
    servers = postgres, minio = request.getfixturevalue("postgres"), request.getfixturevalue("minio")
    empty = {"database_url": SecretStr(postgres.new_database()), "blob_url": SecretStr(minio.new_bucket())}
    run_from_manual("Back up", folder, *servers, site.settings.database_url, site.settings.blob_url)
    run_from_manual("Restore", folder, *servers, **empty)
    return empty


async def test_a_backup_taken_during_work_restores_every_contract_key_and_unfinished_job(
    site, temporal, request, tmp_path
):
    async with site.worker():
        signed, failed = await site.issue("signed"), await fail(site, "failed")
    gate = Gate()
    async with site.worker(renderer=HookedRenderer(site, before_measure=gate)):
        await site.contracts.submit("agreement", sample(reference="under way"), key="under-way")
        await gate.reached.wait()
        stores = copy_of_the_stores(site, request, tmp_path)
        gate.open()

    bare = await new_namespace(temporal.address)
    settings = site.settings.model_copy(update={"temporal_namespace": bare.namespace, **stores})
    with closing(Site(settings, bare, site.renderer, site.minio)) as restored:
        async with restored.worker():
            assert (await restored.sweep())["resume_jobs"] == 1
            assert (await restored.contracts.wait("under-way")).status == "signed"
            assert (await restored.issue("signed")).job_id == signed.job_id

        assert await restored.contracts.download("signed") == await site.contracts.download("signed")
        assert await restored.contracts.status("failed") == failed
        assert (await restored.cli("replay", "failed", "--dry-run")).code == 0
        assert len(restored.signed_pdfs()) == 2
        assert (await restored.cli("audit", "verify")).code == 0
