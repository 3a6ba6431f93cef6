import os

import pytest

from bot.cli import stored
from bot.cli.errors import UsageError
from bot.cli.first_run.server import needs_setup
from bot.cli.settings import Settings, load

KEPT = {
    **{"app_id": "7", "private_key": "kept", "webhook_secret": "kept"},
    **{"client_id": "Iv1", "client_secret": "kept", "github_api_url": "https://ghe.test/api/v3"},
    **{"agent": "codex", "model": "gpt-5", "model_key": "kept"},
}


@pytest.fixture
def given(tmp_path, monkeypatch):
    def set_variables(**variables):
        named = {f"JOBCARD_{name.upper()}": str(value) for name, value in variables.items()}
        monkeypatch.setattr(os, "environ", {"JOBCARD_DATA_DIR": str(tmp_path), **named})

    set_variables()
    return set_variables


@pytest.fixture
def file(tmp_path):
    stored.write(tmp_path / "settings.json", KEPT)
    return tmp_path / "settings.json"


def test_the_environment_overrides_what_is_stored(file, given):
    given(webhook_secret="new", private_key_file="app.pem", model="gpt-6", client_id="")
    settings = load(Settings)

    assert (settings.app_id, settings.client_id, settings.model) == ("7", "Iv1", "gpt-6")
    assert settings.webhook_secret.get_secret_value() == "new"
    assert (settings.private_key, str(settings.private_key_file)) == (None, "app.pem")
    assert settings.model_key.get_secret_value() == "kept"


@pytest.mark.parametrize(
    "change", [{"agent": "gemini"}, {"agent_command": "true"}, {"model_url": "http://other.test"}]
)
def test_the_stored_model_key_never_goes_to_another_provider(file, given, change):
    given(**change)
    assert load(Settings).model_key is None


def test_another_app_gets_none_of_the_stored_ones_secrets(file, given):
    given(app_id=8)
    with pytest.raises(UsageError, match="JOBCARD_WEBHOOK_SECRET is not set"):
        load(Settings)


def test_a_write_that_fails_leaves_the_old_file_whole_and_private(file, monkeypatch):
    def full_disk(_descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(UsageError, match="cannot be written: No space"):
        stored.write(file, {})

    assert stored.read(file) == KEPT
    assert [each.stat().st_mode & 0o777 for each in file.parent.iterdir()] == [0o600]


@pytest.mark.parametrize("text", ["", '{"app_id": 7}', "[]"])
def test_a_damaged_file_is_an_error_and_no_reason_to_set_up_again(file, given, text):
    file.write_text(text)
    with pytest.raises(UsageError, match=r"settings\.json"):
        needs_setup(file.parent)


@pytest.mark.parametrize("name", ["app_id", "private_key", "private_key_file", "webhook_secret"])
def test_part_of_an_app_is_an_error_that_names_the_rest(tmp_path, given, name):
    assert needs_setup(tmp_path)
    given(**{name: "1"})

    assert not needs_setup(tmp_path)
    with pytest.raises(UsageError) as error:
        load(Settings)
    rest = {"APP_ID", "PRIVATE_KEY", "WEBHOOK_SECRET"} - {name.upper().removesuffix("_FILE")}
    assert all(f"JOBCARD_{each}" in str(error.value) for each in rest)


@pytest.mark.parametrize(
    "name",
    [
        *("data_dir", "private_key_file", "attestation_key_file", "cgroup"),
        *("agent_program", "escalation_agent_program", "toolchains"),
    ],
)
@pytest.mark.parametrize(("typed", "meant"), [("~/a", "/home/pat/a"), ("~no-one/a", "~no-one/a")])
def test_a_tilde_means_the_same_in_every_path(given, name, typed, meant):
    given(**{"app_id": 7, "webhook_secret": "secret", "private_key_file": "app.pem", name: typed})
    os.environ["HOME"] = "/home/pat"
    settings = load(Settings)

    paths = settings.toolchain_paths if name == "toolchains" else [getattr(settings, name)]
    assert list(map(str, paths)) == [meant]


def test_a_key_given_in_place_of_its_file_is_not_repeated(given):
    given(app_id=7, webhook_secret="secret", private_key_file="-----BEGIN hunter2")
    with pytest.raises(UsageError, match="JOBCARD_PRIVATE_KEY_FILE cannot be read") as refusal:
        load(Settings).app_key()

    assert "hunter2" not in str(refusal.value)
