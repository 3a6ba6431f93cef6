"""The manifests, put to a real API server. Only `make test-kubernetes` names this file."""

import json
from pathlib import Path

import pytest
import yaml

MANIFESTS = Path(__file__).parents[3] / "deploy/kubernetes"
STRICTLY = ("--validate=strict", "--warnings-as-errors")


@pytest.fixture(scope="module")
def rendered(kubectl, tmp_path_factory):
    """Installs as docs/fleet.md says."""
    secrets = tmp_path_factory.mktemp("secrets") / "jobcard.env"
    secrets.write_text("JOBCARD_APP_ID=1\n")
    make_secret = ("secret", "generic", "jobcard", "--namespace", "jobcard", "--from-env-file")
    for command in (
        ("apply", "--filename", MANIFESTS / "namespace.yaml"),
        ("create", *make_secret, secrets),
        ("apply", "--kustomize", MANIFESTS),
    ):
        done = kubectl(*command, *STRICTLY)
        assert done.returncode == 0, done.stderr
    return kubectl("kustomize", MANIFESTS).stdout


def stored(kubectl, name):
    return json.loads(kubectl("get", "--namespace=jobcard", "--output=json", name).stdout)


def start_pod(kubectl, owner, namespace):
    """What the owner's controller would ask for."""
    spec = stored(kubectl, owner)["spec"]["template"]["spec"]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}, "spec": spec}
    options = (f"--namespace={namespace}", "--dry-run=server", "--filename=-")
    return kubectl("create", *STRICTLY, *options, text=json.dumps(pod))


def test_the_server_keeps_what_the_sandbox_and_the_drain_need(kubectl, rendered):
    """A field whose feature is switched off is dropped without a word."""
    worker, web = (
        stored(kubectl, f"deployment/{name}")["spec"]["template"]["spec"]
        for name in ("worker", "web")
    )

    assert worker["hostUsers"] is False
    assert worker["containers"][0]["securityContext"]["procMount"] == "Unmasked"
    assert web["containers"][0]["lifecycle"]["preStop"]["sleep"]["seconds"] > 0


def test_every_pod_is_admitted_and_only_the_worker_needs_an_exception(kubectl, rendered):
    kubectl("create", "namespace", "strict")
    kubectl("label", "namespace", "strict", "pod-security.kubernetes.io/enforce=restricted")

    for owner in ("job/migration", "deployment/web", "deployment/worker"):
        assert start_pod(kubectl, owner, "jobcard").returncode == 0
    for owner in ("job/migration", "deployment/web"):
        assert start_pod(kubectl, owner, "strict").returncode == 0
    assert "violates PodSecurity" in start_pod(kubectl, "deployment/worker", "strict").stderr


def test_the_pods_get_the_settings_that_were_generated(kubectl, rendered):
    for each in yaml.safe_load_all(rendered):
        if each["kind"] == "Deployment":
            source = each["spec"]["template"]["spec"]["containers"][0]["envFrom"][0]
            settings = stored(kubectl, f"configmap/{source['configMapRef']['name']}")
            assert "JOBCARD_WORKERS" in settings["data"]


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("readinessProbe:", "readynessProbe:", "unknown field"),
        ("hostUsers: false", "hostUsers: true", "`hostUsers` must be false"),
        ("maxReplicas: 10", "maxReplicas: 1", "must be greater than or equal to `minReplicas`"),
    ],
)
def test_a_broken_manifest_is_refused(kubectl, rendered, right, wrong, complaint):
    broken = rendered.replace(right, wrong)
    applied = kubectl("apply", *STRICTLY, "--dry-run=server", "--filename=-", text=broken)

    assert applied.returncode != 0
    assert complaint in applied.stderr
