"""Making blobs, trees and commits over REST."""

import pytest

from lab.people import Refused
from tests.standin.support import REPO, narrowed, status_of

FILE = {"path": "new.txt", "mode": "100644", "type": "blob"}
PERSON = {"name": "Maintainer", "email": "maintainer@example.com"}


async def test_only_an_apps_plain_commit_is_signed(github, bot, maintainer):
    parent = await bot.request("GET", f"git/commits/{github.repository(REPO).tip('main')}")
    wanted = {"message": "Again", "tree": parent["tree"]["sha"], "parents": [parent["sha"]]}

    async def reason(who, **more):
        return (await who.request("POST", "git/commits", wanted | more))["verification"]["reason"]

    made = await bot.request("POST", "git/commits", wanted)
    read = await maintainer.request("GET", f"commits/{made['sha']}")
    assert read["commit"]["verification"] == made["verification"]
    assert made["verification"]["verified"]
    assert made["verification"]["payload"].endswith("+0000\n\nAgain")
    assert (read["author"]["login"], made["committer"]["name"]) == ("jobcard[bot]", "GitHub")
    assert await reason(bot, author=PERSON) == await reason(bot, committer=PERSON) == "unsigned"
    assert await reason(maintainer) == "unsigned"
    assert await reason(bot, signature=made["verification"]["signature"]) == "unknown_key"
    assert not github.deliveries


@pytest.mark.parametrize(
    ("collection", "body", "why"),
    [
        ("blobs", {"content": "?", "encoding": "base64"}, "not valid Base64"),
        ("trees", {"tree": []}, "Invalid tree info"),
        ("trees", {"tree": [FILE]}, "either tree.sha or tree.content"),
        ("trees", {"tree": [FILE | {"sha": None}]}, "BadObjectState"),
        ("trees", {"tree": [FILE | {"sha": "1" * 40}]}, "not a valid blob"),
        ("trees", {"tree": [FILE | {"path": ".git/config", "content": ""}]}, "malformed path"),
        ("trees", {"tree": [FILE | {"content": ""}], "base_tree": "1" * 40}, "base_tree"),
        ("commits", {"message": "Lost", "tree": "1" * 40}, "Tree SHA does not exist"),
    ],
)
async def test_a_malformed_object_is_refused(bot, collection, body, why):
    with pytest.raises(Refused, match=why):
        await bot.request("POST", f"git/{collection}", body)


async def test_making_an_object_takes_write_access(github, clock, triager):
    reader = await narrowed(github, clock.now, permissions={"contents": "read"})

    assert await status_of(reader, "POST", "git/blobs", {"content": ""}) == 403
    assert await status_of(triager, "POST", "git/blobs", {"content": ""}) in (403, 404)
