"""What to tell the operator to do about a failure."""

import re
from pathlib import Path


def namespace_remedy(sysctls: Path) -> str | None:
    """For the setting that restricts user namespaces on this host, if one does."""

    def value(name: str) -> str | None:
        path = sysctls / name.replace(".", "/")
        return path.read_text().strip() if path.is_file() else None

    for name, wanted in (
        ("user.max_user_namespaces", 15000),
        ("kernel.unprivileged_userns_clone", 1),
    ):
        if value(name) == "0":
            return (
                f"User namespaces are off. As root: echo {name}={wanted} "
                ">/etc/sysctl.d/60-jobcard.conf && sysctl --system"
            )
    if value("kernel.apparmor_restrict_unprivileged_userns") == "1":
        return (
            "AppArmor restricts user namespaces. To allow them to bubblewrap alone, as root: "
            "echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' "
            ">/etc/apparmor.d/jobcard && apparmor_parser -r /etc/apparmor.d/jobcard"
        )
    return None


def problem_and_remedy(error: Exception) -> tuple[str, str]:
    """The adapters' messages say what is wrong, perhaps quoting in brackets, then what to do."""
    text = " ".join(str(error).split())
    parts = re.fullmatch(r"(.*\)\.) (.+)", text) or re.fullmatch(r"(.*?\.) (.+)", text)
    problem, remedy = parts.groups() if parts else (text, "")
    if unset := re.search(r"(JOBCARD_\w+) must", problem):
        remedy = f"Set {unset[1]}. {remedy}".strip()
    named = re.search(r"JOBCARD_\w+", problem)
    return problem, remedy or f"Correct {named[0] if named else 'that'}."
