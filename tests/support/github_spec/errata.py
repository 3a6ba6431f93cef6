"""Corrections to the descriptions, where they contradict themselves or what GitHub sends."""

from tests.support.github_spec.openapi import Json

RAW = "application/vnd.github.raw"


def correct_rest(root: Json) -> None:
    schemas = root["components"]["schemas"]
    _allow_empty_homepage(schemas)

    # A label need have no description, as every other schema of a label says.
    label = schemas["pull-request-simple"]["properties"]["labels"]["items"]
    label["properties"]["description"]["nullable"] = True

    # An outdated comment has neither; the webhooks' description allows for that.
    for name in ("line", "position"):
        schemas["pull-request-review-comment"]["properties"][name]["nullable"] = True

    # Every alternative is nullable, so null can never match exactly one of them.
    value = schemas["validation-error"]["properties"]["errors"]["items"]["properties"]["value"]
    value["anyOf"] = value.pop("oneOf")

    # The prose says "you can also pass an `array` of labels directly"; the schema forgets it.
    add_labels = root["paths"]["/repos/{owner}/{repo}/issues/{issue_number}/labels"]["post"]
    bodies = add_labels["requestBody"]["content"]["application/json"]["schema"]["oneOf"]
    bodies.append(bodies[0]["properties"]["labels"])

    # The prose offers a raw media type for these; their replies do not list it.
    for path in ("contents/{path}", "git/blobs/{file_sha}"):
        reply = root["paths"][f"/repos/{{owner}}/{{repo}}/{path}"]["get"]["responses"]["200"]
        reply["content"][RAW] = {}

    # A label's name may hold a slash. It travels as %2F, but we see the path decoded.
    for path in ("labels/{name}", "issues/{issue_number}/labels/{name}"):
        for operation in root["paths"][f"/repos/{{owner}}/{{repo}}/{path}"].values():
            for parameter in operation["parameters"]:
                if parameter.get("name") == "name":
                    parameter["x-multi-segment"] = True


def correct_webhooks(root: Json) -> None:
    _allow_empty_homepage(root["components"]["schemas"])


def _allow_empty_homepage(schemas: Json) -> None:
    """A repository's homepage is whatever its owner typed, often "", and not always a URI."""
    for name, schema in schemas.items():
        if "repository" in name:
            schema.get("properties", {}).get("homepage", {}).pop("format", None)
