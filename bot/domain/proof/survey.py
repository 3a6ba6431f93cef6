"""What a pull request does to the tests, as far as reading it tells."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

from bot.domain.proof.comparison import Comparison
from bot.domain.proof.junit import Case
from bot.domain.proof.layout import Layout
from bot.domain.proof.outline import Declared, outline
from bot.domain.proof.weakening import weakenings

# Reports of these languages name the module or the class, and so the file.
_NAMED_BY_FILE = (".py", ".java", ".kt")
_WORD = re.compile(r"\w+")
_TITLE_WORDS = 40


class Survey:
    def __init__(self, comparison: Comparison, layout: Layout) -> None:
        edits = comparison.edits
        self.flags = weakenings(edits, layout)
        self.other_paths = [each.path for each in edits if not layout.belongs_to_tests(each.path)]
        written = [e for e in edits if e.status != "deleted" and layout.belongs_to_tests(e.path)]
        self.has_changed_tests = bool(written)
        self._has_changed_helpers = not all(layout.is_test_file(each.path) for each in written)
        self.test_files: list[str] = []
        self.old_test_files: list[str] = []
        self._edited: dict[str, list[tuple[PurePosixPath, Declared]]] = defaultdict(list)
        for edit in written:
            old, new = outline(edit.path, edit.old).tests, outline(edit.path, edit.new).tests
            if layout.is_test_file(edit.path):
                self.test_files.append(edit.path)
                self.old_test_files += [edit.path] * (edit.status == "modified")
            for key, test in new.items():
                if key not in old or old[key].body != test.body:
                    self._edited[test.name].append((PurePosixPath(edit.path), test))

    @property
    def has_edited_tests(self) -> bool:
        return bool(self._edited)

    def may_affect(self, case: Case) -> bool:
        """Whether a test may have changed though its own text has not: through its data, say."""
        paths = map(PurePosixPath, self.test_files)
        return self._has_changed_helpers or any(_is_in(case, path, "") for path in paths)

    def file_of_edited(self, case: Case) -> str | None:
        """Where a reported test is written, if its own text is new or changed."""
        # Runners add parameters or subtests after a name, and suites or modules before it.
        words = re.split(r" |::", case.name)[-_TITLE_WORDS:]
        names = [case.name, re.split(r"[\[(/]", case.name)[0].strip()]
        for name in (*names, *(" ".join(words[start:]) for start in range(len(words)))):
            for path, test in self._edited.get(name, ()):
                if _is_in(case, path, test.scope):
                    return str(path)
        return None


def _is_in(case: Case, path: PurePosixPath, scope: str) -> bool:
    words = _WORD.findall(f"{case.group} {case.file}")
    around = " ".join(words) if path.suffix == ".py" else f"{case.group} {case.name}"
    if scope and f" {scope} " not in f" {around} ":
        return False
    if path.suffix not in _NAMED_BY_FILE:
        return not case.file or PurePosixPath(case.file).name == path.name
    if path.stem not in words:
        return False
    # Either may have more folders in front than the other.
    reported, folders = words[: words.index(path.stem)], _WORD.findall(str(path.parent))
    return all(a == b for a, b in zip(reversed(reported), reversed(folders), strict=False))
