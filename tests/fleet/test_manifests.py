"""The image and the manifests name only what Jobcard has."""

import re
import tomllib
from pathlib import Path

import yaml
from typer.main import get_command

from bot.cli.main import app
from bot.cli.settings import Settings

ROOT = Path(__file__).parents[2]
MANIFESTS = "\n---\n".join(map(Path.read_text, (ROOT / "deploy/kubernetes").glob("*.yaml")))
PODS = [
    each["spec"]["template"]["spec"]
    for each in yaml.safe_load_all(MANIFESTS)
    if each["kind"] in ("Deployment", "Job")
]


def test_each_pod_runs_a_command_that_exists_and_shares_no_disk():
    assert len(PODS) == 3
    for pod in PODS:
        name, *options = pod["containers"][0]["args"]
        get_command(app).commands[name].make_context(name, options)
        assert all("emptyDir" in volume for volume in pod.get("volumes", ()))


def test_the_settings_routes_and_metrics_that_they_name_exist():
    settings = set(re.findall(r"JOBCARD_(\w+)", MANIFESTS + (ROOT / "Dockerfile").read_text()))
    assert {each.lower() for each in settings} <= Settings.model_fields.keys()

    reference = (ROOT / "docs/operating.md").read_text()
    metrics = re.findall(r"name: jobcard_(\w+)", MANIFESTS)
    routes = [f"GET {path}" for path in re.findall(r"path: (/\w+)", MANIFESTS)]
    assert metrics
    assert routes
    assert [each for each in metrics + routes if f"`{each}`" not in reference] == []


def test_the_image_is_given_all_that_the_package_is_built_from():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    kept = re.findall("^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)

    assert {*wheel["packages"], *wheel["force-include"], project["project"]["readme"]} <= set(kept)
