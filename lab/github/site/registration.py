"""The pages that create the App from a manifest, and that install it. `maintainer` is signed in."""

from lab.github.messages import Answer, ApiError, not_found
from lab.github.model import Account, App, Repository
from lab.github.rest.call import Call
from lab.github.rest.routing import Routes
from lab.github.rules import installations, manifests
from lab.github.site.pages import button, field, form, page, paragraph, redirect, submitted

routes = Routes()

_INSTALL = "/(?P<section>apps|github-apps)/{slug}/installations/new"


@routes.top("POST", "(?:/organizations/{organization})?/settings/apps/new")
def create_app(call: Call) -> Answer:
    """GitHub's own button posts here too, and the name may have been changed by then."""
    sent, owner = submitted(call), _owner(call)
    manifest = manifests.read(sent.get("manifest", ""))
    if "create" not in sent:
        wanted = ", ".join(f"{name} ({level})" for name, level in manifest.permissions.items())
        return page(
            f"Create a GitHub App for {owner.login}",
            paragraph(f"Permissions: {wanted}."),
            form(
                field("hidden", "manifest", sent["manifest"]),
                field("text", "name", manifest.name, "GitHub App name"),
                button("Create GitHub App", "create", "yes"),
            ),
        )
    manifests.register(call.world, call.urls, manifest, owner, sent.get("name", manifest.name))
    return redirect(call, manifest.redirect_url, code=call.world.app_codes.issue(call.world.app))


@routes.top("GET", _INSTALL)
def offer_installation(call: Call) -> Answer:
    app = _app(call)
    forms = [
        form(
            paragraph(f"On {account.login}:"),
            *(
                field("checkbox", f"repository:{each.full_name}", "yes", each.full_name)
                for each in _owned_by(call, account)
            ),
            button("Install", "account", account.login),
        )
        for account in _accounts(call)
    ]
    note = "" if app.public else paragraph("This App is private, so only its owner can install it.")
    return page(f"Install {app.name}", note, *forms)


@routes.top("POST", _INSTALL)
def install(call: Call) -> Answer:
    app, sent = _app(call), submitted(call)
    account = next((each for each in _accounts(call) if each.login == sent.get("account")), None)
    if account is None:
        raise ApiError(403, "The App cannot be installed on that account.")
    chosen = [each for each in _owned_by(call, account) if f"repository:{each.full_name}" in sent]
    is_new = call.world.installation_on(account) is None
    visitor = installations.Installer(call.world, call.urls, call.world.accounts["maintainer"])
    installation = installations.install(visitor, account, chosen)
    if app.setup_url and is_new:
        return redirect(
            call, app.setup_url, installation_id=installation.id, setup_action="install"
        )
    return page(f"{app.name} is installed on {account.login}")


def _owner(call: Call) -> Account:
    organization = call.parts["organization"].lower()
    owner = call.world.accounts.get(organization or "maintainer")
    if owner is None or (organization and owner.type != "Organization"):
        raise not_found()
    return owner


def _app(call: Call) -> App:
    app = call.world.app
    here = (call.parts["section"], call.parts["slug"])
    if not app.registered or here != (call.urls.apps_section, app.slug):
        raise not_found()
    return app


def _accounts(call: Call) -> list[Account]:
    owners = (repository.owner for repository in call.world.repositories.values())
    return list(dict.fromkeys(owners)) if call.world.app.public else [call.world.app.owner]


def _owned_by(call: Call, account: Account) -> list[Repository]:
    return [each for each in call.world.repositories.values() if each.owner == account]
