import json
import re
from pathlib import Path

import jsonschema_rs
import pytest
import yaml

from bot.domain.config import Config
from bot.domain.config_reading import parse_config
from bot.domain.config_schema import schema_text

ROOT = Path(__file__).parents[2]
RIGHT = [
    "",
    "# Nothing yet.",
    "verify: make test",
    "verify: [true, 7]",
    "verify:\nbudget:\nchecks: {required: }",
    "label: 1.0",
    "checks: {required: []}",
    "checks: {required: test}",
    "approval: never",
    "budget: {attempts: 1000, usd: 0.5, tokens: 1}",
    "hosts: [example.com, '*.Example.com:8443']",
    "proof: {required: true}",
    "protected: deploy/",
]
WRONG = [
    "- verify",
    "make test",
    "verfy: make test",
    "verify: {run: make test}",
    "verify: [[make]]",
    "verify: [make, null]",
    "verify: ['  ']",
    "label: [a, b]",
    "label: ''",
    "checks: [test]",
    "hosts: [https://example.com]",
    "checks: {require: [test]}",
    "approval: sometimes",
    "approval: false",
    "budget: 5",
    "budget: {attempts: 0}",
    "budget: {attempts: 1001}",
    "budget: {attempts: 1.5}",
    "budget: {usd: 0}",
    "budget: {usd: lots}",
    "budget: {tokens: -1}",
    "proof: {required: perhaps}",
]


@pytest.fixture(scope="module")
def schema():
    return jsonschema_rs.validator_for(json.loads(schema_text()))


def test_the_copy_for_editors_is_current():
    copy = (ROOT / "docs/jobcard.schema.json").read_text()
    assert copy == f"{schema_text()}\n", "Run: jobcard config schema > docs/jobcard.schema.json"


@pytest.mark.parametrize("text", RIGHT + WRONG)
def test_the_schema_and_the_parser_agree(schema, text):
    by_parser = isinstance(parse_config(text.encode()), Config)
    assert (schema.is_valid(yaml.safe_load(text)), by_parser) == (text in RIGHT,) * 2


def test_the_schema_accepts_the_documented_examples_and_every_default(schema):
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/configuration.md").read_text(), re.S)
    assert examples
    for data in (*map(yaml.safe_load, examples), Config().model_dump(mode="json")):
        schema.validate(data)
