"""Which changes to existing tests are put before the reviewer."""

import pytest

from bot.domain.proof.comparison import Edit
from bot.domain.proof.layout import Layout
from bot.domain.proof.section import Proof
from bot.domain.proof.weakening import weakenings

PY, JS, GO = "tests/test_sum.py", "src/sum.test.ts", "sum_test.go"
RS, JAVA = "src/lib.rs", "core/src/test/java/org/SumTest.java"
FILES = {
    PY: """import pytest
from calc import (
    total,
)

LARGE = 1000

class TestSum:
    @pytest.mark.parametrize("n", [
        1,
        2,
    ])
    def test_adds(self, n):
        expected = n + 4
        assert total(n, 4) == expected
        assert total(2, 2) == 4

class TestMore:
    def test_adds(self):
        assert total() == 0
""",
    JS: """describe("sum", () => {
  it("adds", async () => {
    expect(sum(1, 2)).toEqual({
      value: 3,
    });
    expect(sum()).toBe(0);
  });
});
""",
    GO: """package sum

func TestAdds(t *testing.T) {
\tif Sum(1, 2) != 3 {
\t\tt.Errorf("wrong")
\t}
}
""",
    RS: """pub fn sum(a: u8, b: u8) -> u8 {
    assert!(a < 9);
    a + b
}

#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(sum(1, 2), 3);
    }
}
""",
    JAVA: """class SumTest {
    @Test
    public void adds() throws Exception {
        assertEquals(3, sum(1, 2));
    }
}
""",
    "pyproject.toml": '[project]\nversion = "1"\n[tool.pytest]\naddopts = [\n  "-q",\n]\n',
    "package.json": '{\n  "version": "1",\n  "scripts": {\n    "test": "jest"\n  }\n}\n',
    "jest.config.js": 'module.exports = {\n  testPathIgnorePatterns: [\n    "dist",\n  ],\n};\n',
    "pom.xml": "<configuration>\n</configuration>\n",
    "tests/conftest.py": "import pytest\n",
    "tests/data/expected.txt": "one\ntwo\n",
}


def flags(*edits):
    return [(each.kind, each.test) for each in weakenings(edits, Layout(Proof()))]


def replacing(path, old, new):
    assert old in FILES[path]
    return Edit(path, "modified", FILES[path], FILES[path].replace(old, new, 1))


@pytest.mark.parametrize(
    ("path", "old", "new", "kind", "test"),
    [
        (PY, "def test_adds(self):", "def adds(self):", "test_removed", "TestMore.test_adds"),
        (
            PY,
            "assert total(2, 2)",
            "# assert total(2, 2)",
            "assertion_removed",
            "TestSum.test_adds",
        ),
        (PY, "== 4", "== 42", "expectation_changed", "TestSum.test_adds"),
        (PY, "== 4", "== 4 or True", "expectation_changed", "TestSum.test_adds"),
        (PY, "n + 4", "total(n, 4)", "test_changed", "TestSum.test_adds"),
        (PY, "        2,\n", "", "test_changed", "TestSum.test_adds"),
        (PY, "(self):\n", "(self):\n        return\n", "test_changed", "TestMore.test_adds"),
        (PY, "    @py", "    @pytest.mark.xfail\n    @py", "test_skipped", "TestSum.test_adds"),
        (PY, "class TestMore", "@unittest.skip('')\nclass TestMore", "test_skipped", ""),
        (PY, "LARGE", "pytestmark = pytest.mark.skip\nLARGE", "test_skipped", ""),
        (PY, "1000", "10", "support_changed", ""),
        (JS, "it(", "it.skip(", "test_skipped", "sum.adds"),
        (JS, "it(", "xit(", "test_skipped", "sum.adds"),
        (JS, "describe(", "describe.skip(", "test_skipped", ""),
        (JS, "  it(", '  it.only("new", () => {});\n  it(', "others_skipped", ""),
        (JS, "value: 3", "value: 4", "expectation_changed", "sum.adds"),
        (JS, "    expect(sum()).toBe(0);\n", "", "assertion_removed", "sum.adds"),
        (GO, "\tif", "\tt.Skip()\n\tif", "test_skipped", "TestAdds"),
        (GO, "package", "//go:build never\npackage", "test_skipped", ""),
        (GO, "t.Errorf", "t.Logf", "assertion_removed", "TestAdds"),
        (GO, "!= 3", "!= 4", "test_changed", "TestAdds"),
        (GO, "TestAdds", "testAdds", "test_removed", "TestAdds"),
        (RS, "#[test]", "#[test]\n    #[ignore]", "test_skipped", "adds"),
        (RS, "    #[test]\n", "", "test_removed", "adds"),
        (RS, "2), 3", "2), 4", "expectation_changed", "adds"),
        (JAVA, "@Test", '@Test @Disabled("slow")', "test_skipped", "adds"),
        (JAVA, "    @Test\n", "", "test_removed", "adds"),
        (JAVA, "(3,", "(4,", "expectation_changed", "adds"),
        ("pyproject.toml", '"-q",', '"-q",\n  "--deselect=tests/test_sum.py",', "deselected", ""),
        ("pyproject.toml", '[\n  "-q",\n]', "\"-k 'not adds'\"", "deselected", ""),
        ("package.json", '"jest"', '"true"', "deselected", ""),
        ("jest.config.js", '"dist",', '"dist",\n    "sum",', "deselected", ""),
        ("pom.xml", "\n", "\n  <skipTests>true</skipTests>\n", "deselected", ""),
        ("tests/conftest.py", "\n", '\ncollect_ignore = ["test_sum.py"]\n', "deselected", ""),
        ("tests/data/expected.txt", "two", "three", "support_changed", ""),
    ],
)
def test_a_change_that_may_check_less_is_flagged(path, old, new, kind, test):
    assert flags(replacing(path, old, new)) == [(kind, test)]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (PY, "== 0\n", "== 0\n        assert total(1) == 1\n"),
        (PY, "        2,\n", "        2,\n        3,\n"),
        (PY, "total(2, 2) == 4", "total(\n            2,\n            2,\n        ) == 4  "),
        (PY, "def test_adds(self):", "def test_adds_nothing(self):"),
        (PY, "(\n    total,\n)", "mean, total"),
        (PY, "== 0\n", "== 0\n\n@pytest.mark.skipif(WINDOWS)\ndef test_new():\n    assert 1\n"),
        (JS, '"adds"', "'adds'"),
        (RS, "    assert!(a < 9);\n", ""),
        ("pyproject.toml", '"1"', '"2"'),
        ("package.json", '"1"', '"2"'),
    ],
)
def test_additions_renames_and_formatting_are_not(path, old, new):
    assert flags(replacing(path, old, new)) == []


def test_a_file_may_move_but_not_vanish_or_be_too_large_to_read():
    gone = Edit(PY, "deleted", old=FILES[PY])

    assert flags(gone, Edit("tests/test_moved.py", "added", new=FILES[PY] + "\nMORE = 1\n")) == []
    assert flags(gone, Edit("attic/sum.txt", "added")) == [("file_deleted", "")]
    assert flags(gone, Edit("tests/sum.py.off", "added", new=FILES[PY])) == [("file_deleted", "")]
    assert flags(Edit(PY, "modified", is_too_large=True)) == [("unread", "")]
