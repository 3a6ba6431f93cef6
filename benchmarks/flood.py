"""Signed `issues.labeled` deliveries, sent by wrk as fast as they are answered."""

import hmac
import json
import secrets
from pathlib import Path

from benchmarks.rig import Run, cpu_seconds, output_of

PAYLOAD_BYTES = 12_000
CONNECTIONS = 64
# Of one core. Past it, the figure might be the generator's.
MOST_GENERATOR_CPU = 0.5


def write_payloads(rig, github, numbers):
    """The stand-in's last `issues.labeled`, filled up to size, for each of those issues."""
    payload = [each for each in github.deliveries if each.name == "issues.labeled"][-1].payload
    filler = "x" * (PAYLOAD_BYTES - len(json.dumps(payload)))
    path, secret = rig.new_path(), github.app.webhook_secret.encode()
    with path.open("wb") as file:
        for number in numbers:
            issue = {**payload["issue"], "number": number, "body": filler}
            body = json.dumps({**payload, "issue": issue}).encode()
            signature = hmac.digest(secret, body, "sha256").hex()
            file.write(f"sha256={signature} ".encode() + body + b"\n")
    return path


async def flood(process, port, payloads, seconds):
    before = cpu_seconds(process)
    output = await output_of(
        *("wrk", "--threads=1", f"--connections={CONNECTIONS}", f"--duration={seconds}s"),
        *("--timeout=10s", f"--script={Path(__file__).with_suffix('.lua')}"),
        *(f"http://127.0.0.1:{port}/webhook", "--", payloads, secrets.token_hex(15)),
    )
    answered, took, failed, own_cpu = map(float, output.splitlines()[-1].split())
    if failed or not answered:
        raise RuntimeError(f"deliveries were refused or not answered:\n{output}")
    if own_cpu > MOST_GENERATOR_CPU * took:
        raise RuntimeError(f"wrk used {own_cpu:.1f} s of CPU in {took:.1f} s, so it may limit")
    return Run(int(answered), took, cpu_seconds(process) - before)
