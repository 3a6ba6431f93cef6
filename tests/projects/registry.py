"""A package registry on loopback, as pip and npm know one, serving the downloaded packages."""

import base64
import hashlib
import json
import re
import tarfile

from aiohttp import web

from tests.adapters.sandbox_support import ROOT

PROJECTS = ROOT / "tests/tools/projects"


def registry_app(requests):
    """Adds the path of each request to `requests`."""
    assert PROJECTS.is_dir(), "Run scripts/install-test-projects first."

    @web.middleware
    async def noting(request, handler):
        requests.append(request.path)
        return await handler(request)

    app = web.Application(middlewares=[noting])
    app.router.add_static("/files", PROJECTS)
    app.router.add_get("/simple/{name}/", python_index)
    app.router.add_get("/npm/{name}", npm_index)
    return app


async def python_index(request):
    links = [
        f'<a href="/files/wheels/{wheel.name}">{wheel.name}</a>'
        for wheel in (PROJECTS / "wheels").iterdir()
        if re.sub("[_.]", "-", wheel.name.partition("-")[0]) == request.match_info["name"]
    ]
    return web.Response(text=f"<!DOCTYPE html>{''.join(links)}", content_type="text/html")


async def npm_index(request):
    name = request.match_info["name"]
    for tarball in (PROJECTS / "npm").glob(f"{name}-[0-9]*.tgz"):
        with tarfile.open(tarball) as archive:
            manifest = json.load(archive.extractfile("package/package.json"))
        digest = base64.b64encode(hashlib.sha512(tarball.read_bytes()).digest()).decode()
        manifest["dist"] = {
            "tarball": f"http://{request.host}/files/npm/{tarball.name}",
            "integrity": f"sha512-{digest}",
        }
        version = manifest["version"]
        return web.json_response(
            {"name": name, "dist-tags": {"latest": version}, "versions": {version: manifest}}
        )
    raise web.HTTPNotFound
