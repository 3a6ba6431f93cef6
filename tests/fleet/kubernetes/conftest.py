"""A real Kubernetes API server on loopback, with no nodes and no controllers."""

import secrets
import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager

import pytest

from lab.github import generate_private_key
from tests.support.processes import environment, free_port

PROGRAMS = ("etcd", "kube-apiserver", "kubectl")


@contextmanager
def running(directory, program, **options):
    arguments = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    with (directory / f"{program}.log").open("w") as log:
        process = subprocess.Popen(
            [program, *arguments], cwd=directory, env=environment(), stdout=log, stderr=log
        )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def kubectl(tmp_path_factory):
    if missing := [each for each in PROGRAMS if not shutil.which(each)]:
        pytest.exit(f"Not on PATH: {', '.join(missing)}. See docs/fleet.md.", 1)
    directory, token = tmp_path_factory.mktemp("kubernetes"), secrets.token_hex(16)
    (directory / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    (directory / "key.pem").write_text(generate_private_key())
    store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port = free_port()

    def run(*arguments, text=None):
        # With a home of its own, it cannot find the configuration of anybody's cluster.
        server = [f"--server=https://127.0.0.1:{port}", f"--token={token}"]
        return subprocess.run(
            ["kubectl", *server, "--certificate-authority=apiserver.crt", *map(str, arguments)],
            cwd=directory,
            env=environment(HOME=directory),
            input=text or "",
            capture_output=True,
            text=True,
        )

    with ExitStack() as stack:
        etcd = running(
            directory,
            "etcd",
            listen_client_urls=store,
            advertise_client_urls=store,
            listen_peer_urls=peer,
            initial_advertise_peer_urls=peer,
            initial_cluster=f"default={peer}",
        )
        api = running(
            directory,
            "kube-apiserver",
            etcd_servers=store,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            endpoint_reconciler_type="none",
            secure_port=port,
            cert_dir=".",
            token_auth_file="tokens.csv",
            authorization_mode="RBAC",
            service_account_issuer="https://127.0.0.1",
            service_account_key_file="key.pem",
            service_account_signing_key_file="key.pem",
            service_cluster_ip_range="10.0.0.0/24",
            # No controller makes the account that it would ask for.
            disable_admission_plugins="ServiceAccount",
        )
        processes = [stack.enter_context(each) for each in (etcd, api)]
        while run("get", "--raw=/readyz").returncode:
            assert all(each.poll() is None for each in processes), f"see the logs in {directory}"
            time.sleep(1)
        yield run
