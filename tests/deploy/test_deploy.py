"""deploy/ and the operations manual, checked without a Docker engine."""

import json
import re
import subprocess
import tomllib
from pathlib import Path

import psycopg
import pytest
from prometheus_client import Counter, Gauge, Histogram

from engross import cli
from engross.schemas.errors import EngrossError
from engross.settings import PREFIX, Settings
from engross.storage.database import Database
from engross.telemetry import metrics
from support.programs import fetched, installed

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
SETTINGS = {PREFIX + name.upper() for name in Settings.model_fields}


def first_column(heading):
    """The names in the tables under a heading of the manual."""
    section = (ROOT / "docs" / "operations.md").read_text().partition(f"\n## {heading}\n")[2]
    return set(re.findall(r"^\| `(\w+)", section.partition("\n## ")[0], re.MULTILINE))


def codes(family=EngrossError):
    found = {code for kind in family.__subclasses__() for code in (kind.__name__, *codes(kind))}
    return found - {"BadInput", "Failure", "Transient"}


def metric_names():
    ours = [each for each in vars(metrics).values() if isinstance(each, Counter | Gauge | Histogram)]
    families = [family for each in ours for family in each.describe()]
    return {family.name + "_total" * (family.type == "counter") for family in families}


def compose(env_file):
    command = [
        fetched("docker-compose", "docker-compose"),
        "--env-file",
        env_file,
        "config",
        "--format",
        "json",
    ]
    return subprocess.run(command, cwd=DEPLOY, env={}, capture_output=True, text=True)


def test_the_manual_lists_every_setting_error_code_metric_and_alert():
    assert first_column("Settings") == SETTINGS
    assert first_column("Error codes") == codes()
    assert first_column("Metrics") == metric_names()
    assert first_column("Alerts") == set(re.findall(r"alert: (\w+)", (DEPLOY / "alerts.yaml").read_text()))


def test_each_alert_fires_when_it_should_and_reads_metrics_that_exist():
    promtool = installed("promtool", "prometheus")
    subprocess.run([promtool, "check", "config", DEPLOY / "prometheus.yaml"], check=True)
    subprocess.run([promtool, "test", "rules", Path(__file__).with_name("alerts.test.yaml")], check=True)
    read = re.findall(r"engross_\w+", (DEPLOY / "alerts.yaml").read_text())
    assert {name.removesuffix("_bucket") for name in read} <= metric_names()


def test_the_compose_file_needs_its_secrets_and_gives_engross_commands_and_settings_that_exist(tmp_path):
    example = DEPLOY / ".env.example"
    assert "set it in .env" in compose(example).stderr
    mail = "PUBLIC_URL=https://sign.example.org\nSMTP_URL=smtp://mail.example.org\nMAIL_FROM=a@example.org\n"
    (tmp_path / ".env").write_text(example.read_text().replace("=\n", "=given\n") + mail)
    services = json.loads(compose(tmp_path / ".env").stdout)["services"]

    for name in ("contracts", "previews", "web"):
        variables = services[name]["environment"]
        assert variables.keys() <= SETTINGS
        settings = Settings(**{key.removeprefix(PREFIX).lower(): value for key, value in variables.items()})
        assert settings.production
        assert bool(settings.signing_key) == (name == "contracts")
        processes = settings.render_processes if name == "contracts" else settings.preview_processes
        assert int(services[name]["mem_limit"]) >> 20 >= processes * settings.render_memory_mb + 512
        cli.app.parse_args(services[name]["command"], exit_on_error=False)
    assert all(service["mem_limit"] for service in services.values())
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", [])} == {"127.0.0.1"}
    assert not services["contracts"].keys() & {"ports", "container_name"}, "replicas would clash"
    mounted = [
        v["source"] for each in services.values() for v in each.get("volumes", []) if v["type"] == "bind"
    ]
    assert all(Path(source).is_file() for source in mounted)


def test_the_image_is_built_from_every_package_and_does_not_run_as_root():
    packages = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    included = (DEPLOY / "Dockerfile.dockerignore").read_text().splitlines()
    assert {package.replace("engross.", "!") for package in packages if "." in package} <= {*included}
    assert re.findall(r"^USER (.*)", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE) == ["10001:10001"]


def test_the_role_that_the_database_script_creates_is_no_superuser_and_can_make_the_tables(
    postgres, tmp_path
):
    script = tmp_path / "databases.sql"  # The test server's superuser has taken the name.
    script.write_text((DEPLOY / "databases.sql").read_text().replace("engross", "records"))
    psql = [postgres.bin / "psql", "--set", "ON_ERROR_STOP=1", "--file", script, postgres.url("postgres")]
    subprocess.run(psql, env={"RECORDS_PASSWORD": "given"}, check=True)

    url = postgres.url("records").replace("engross@", "records@")
    Database(url).close()
    with psycopg.connect(url) as connection:
        assert connection.execute("SELECT count(*) FROM jobs").fetchone() == (0,)
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            connection.execute("CREATE ROLE other")
