"""Reading JUnit XML that cannot be trusted, and showing what it says."""

from types import SimpleNamespace

import pytest
from markdown_it import MarkdownIt

from bot.domain.config import Config
from bot.domain.evidence import Evidence
from bot.domain.inputs import Manifest, Task
from bot.domain.lifecycles import Verdict
from bot.domain.proof.findings import Findings, Flag, Tried
from bot.domain.proof.junit import MAX_ELEMENTS, UnusableReportError, read_cases
from bot.domain.proof.trials import Step, Trial
from bot.domain.wording.proof import account, row, summary


@pytest.mark.parametrize(
    ("document", "problem"),
    [
        ("<testsuite><testcase", "not well-formed"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "DTD"),
        ("<a>" * 100, "nested over 32 deep"),
        ("<a>" + "<b/>" * MAX_ELEMENTS + "</a>", "over 300,000 elements"),
        ("<a>" + "<testcase><error/></testcase>" * 5_001 + "</a>", "over 5,000 failures"),
    ],
    ids=["cut", "entity", "deep", "wide", "red"],
)
def test_a_hostile_report_is_refused_with_its_cause(document, problem):
    with pytest.raises(UnusableReportError, match=problem):
        read_cases([document])


@pytest.mark.parametrize(
    ("inside", "status"),
    [
        ("<system-out>AssertionError</system-out>", "passed"),
        ('<skipped type="todo"/><failure/>', "skipped"),
        ('<failure type="org.opentest4j.AssertionFailedError" message="no"/>', "assertion"),
        ('<error type="java.lang.NullPointerException"/>', "exception"),
        ("<failure message=\"assert 'ImportError: x' == 1\">ImportError: x</failure>", "assertion"),
        ('<failure message="ModuleNotFoundError: no">assert 1</failure>', "import_error"),
        ("<failure>sum_test.go:5: wrong</failure>", "failed"),
    ],
)
def test_the_kind_of_a_failure_is_told(inside, status):
    (case,) = read_cases([f'<testsuite><testcase name="a">{inside}</testcase></testsuite>'])

    assert case.status == status


def test_a_test_that_is_named_twice_gets_its_worse_result():
    failed, passed = '<testcase name="a"><failure/></testcase>', '<testcase name="a"/>'

    for documents in ([failed, passed], [passed, failed]):
        assert [each.status for each in read_cases(documents)] == ["failed"]


def test_an_import_error_alone_is_not_passed_off_as_a_failed_assertion():
    tests = [Tried(name="a", before="import_error", after="passed")]

    assert "only by an import error" in summary(Findings(outcome="shown", tests=tests))


def test_names_stay_text_and_the_account_stays_short():
    name = "a \\| ![x](y) | `<b>` " + "🙂" * 300
    tests = [Tried(name=name, before="assertion", after="passed", message=name)] * 200
    flags = [Flag(kind="test_removed", path=name, test=name)] * 200
    findings = Findings(outcome="shown", tests=tests, test_count=900, flags=flags, flag_count=500)

    text = account(SimpleNamespace(findings=findings.model_dump(mode="json")))

    html = MarkdownIt().enable("table").render(text)
    assert len(text.encode()) < 9_000
    assert "<img" not in html
    assert "<b>" not in html
    assert html.count("<td>passes</td>") == 4
    assert "And 896 more." in text


def test_a_go_package_that_does_not_build_stands_for_its_test_files():
    text = "./sum_test.go:5:2: undefined: Sum\nFAIL\texample.com/calc [build failed]"
    cases = read_cases([f'<testcase name="TestMain"><failure>{text}</failure></testcase>'])
    trial = Trial((Step("gotestsum", "fail", cases=tuple(cases)),))

    assert trial.failure_to_load("calc/sum_test.go").status == "import_error"
    assert trial.failure_to_load("web/page_test.go") is None


def test_a_missing_proof_is_explained_and_is_not_enough_where_one_is_required():
    passed, failed = (SimpleNamespace(verdict=each) for each in (Verdict.PASS, Verdict.FAIL))

    def evidence(verify, **proof):
        manifest = Manifest(1, "base", Task("", "", False), Config(verify="test", proof=proof))
        return Evidence(manifest, gate=passed, verify=verify)

    assert row(evidence(passed)) == "not shown: no test was added or changed"
    assert row(evidence(failed)) == "not shown: an earlier check did not pass"
    assert not evidence(passed, required=True).is_sufficient
