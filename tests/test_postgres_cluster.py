"""The throwaway PostgreSQL cluster keeps commits across crashes and leaves nothing behind."""

import asyncio
import socket
import subprocess
import sys
import time
from pathlib import Path

import asyncpg
import pytest

from lab import postgres
from lab.postgres import Cluster, PostgresError

OWNER = """
import sys
from lab.postgres import Cluster
with Cluster() as cluster:
    print(cluster.port, cluster.directory, flush=True)
    sys.stdin.read()
"""


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as running:
        yield running


async def query(url, statement):
    connection = await asyncpg.connect(url)
    try:
        return await connection.fetchval(statement)
    finally:
        await connection.close()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


async def test_each_database_is_new_and_can_be_dropped(cluster):
    first = cluster.create_database()
    await query(first, "CREATE TABLE t ()")
    assert await query(cluster.create_database(), "SELECT to_regclass('t')") is None
    cluster.drop_database(first)
    with pytest.raises(asyncpg.InvalidCatalogNameError):
        await query(first, "SELECT 1")


async def test_a_restart_keeps_what_was_committed_and_nothing_else(cluster):
    url = cluster.create_database()
    await query(url, "CREATE TABLE t AS SELECT 1 AS n")
    interrupted = await asyncpg.connect(url)
    await interrupted.execute("BEGIN; INSERT INTO t VALUES (2)")
    await asyncio.to_thread(cluster.restart)
    assert await query(url, "SELECT sum(n) FROM t") == 1
    assert interrupted.is_closed()


def test_a_stopped_cluster_says_why_a_command_failed(cluster):
    cluster.stop()
    try:
        with pytest.raises(PostgresError, match="Connection refused"):
            cluster.create_database()
    finally:
        cluster.start()


async def test_the_password_is_required(cluster):
    with pytest.raises(asyncpg.InvalidPasswordError):
        await query(cluster.create_database().replace("@", "x@"), "SELECT 1")


def test_leaving_the_block_leaves_nothing():
    with Cluster() as cluster:
        assert is_listening(cluster.port)
    assert not is_listening(cluster.port)
    assert not cluster.directory.exists()


def test_a_killed_owner_leaves_nothing():
    command = [sys.executable, "-c", OWNER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        port, directory = owner.stdout.readline().decode().strip().split(maxsplit=1)
        assert is_listening(int(port))
        owner.kill()
    deadline = time.monotonic() + 30
    while Path(directory).exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not Path(directory).exists()
    assert not is_listening(int(port))


def test_a_missing_server_is_named_with_its_remedy(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(postgres, "DEBIAN_VERSIONS", tmp_path)
    with pytest.raises(PostgresError, match="apt-get install postgresql"):
        Cluster()
