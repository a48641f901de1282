import json
from xml.etree import ElementTree

from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from osmosis_kit.report.github import annotation_lines
from osmosis_kit.report.junit import junit_xml
from osmosis_kit.report.markdown import validation_markdown
from osmosis_kit.report.sarif import sarif_log

PIECES = ["```", "`", "|", "\\", "\n", "\r", "\0", "\x1b", "\ud800", "\uffff", "::error::", "<img src=x>", "]]>", "a "]
awkward = st.lists(st.sampled_from([*PIECES, "[a](b)", "# ", "%0A", "</details>", "*a*"]), min_size=1).map("".join)


def report(text="ZeroDivisionError", reward="answer"):
    place = {"path": "reward_fn/a, b.py", "line": 9}
    finding = {"reward": reward, **place, "message": text, "hint": "Return 0.0.", "witness": {"solution_str": text}}
    cases = [
        {"name": outcome, "path": "tests/t.py", "line": 3, "outcome": outcome, "message": text, "seconds": 0.25}
        for outcome in ("passed", "failed", "skipped")
    ]
    return {
        "ok": False,
        "rewards": [{"name": name, **place} for name in (reward, "lenient", "sound")],
        "findings": [
            {**finding, "check": "loophole", "severity": "warning", "reward": "lenient"},
            {**finding, "check": "crash", "severity": "error"},
            {"check": "layout", "severity": "note", "reward": None, "path": None, "line": None, "message": "a note"},
        ],
        "tests": {"ran": True, "ok": False, "cases": cases},
    }


def test_annotations_sit_at_the_line_with_errors_first():
    assert annotation_lines(report("50%\nof it")) == [
        "::error file=reward_fn/a%2C b.py,line=9,title=crash in answer"
        "::50%25%0Aof it%0Awith solution_str='50%25\\nof it'%0AReturn 0.0.",
        "::error file=tests/t.py,line=3,title=test::failed failed%0A50%25%0Aof it",
        "::warning file=reward_fn/a%2C b.py,line=9,title=loophole in lenient"
        "::50%25%0Aof it%0Awith solution_str='50%25\\nof it'%0AReturn 0.0.",
        "::notice title=layout::a note",
    ]


def test_sarif_gives_each_result_a_rule_and_a_location():
    (run,) = json.loads(sarif_log(report()))["runs"]
    rules = run["tool"]["driver"]["rules"]
    places = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    assert [(rules[result["ruleIndex"]]["id"], result["level"]) for result in run["results"]] == [
        ("crash", "error"),
        ("test", "error"),
        ("loophole", "warning"),
        ("layout", "note"),
    ]
    assert places[0] == {"artifactLocation": {"uri": "reward_fn/a%2C%20b.py"}, "region": {"startLine": 9}}
    assert places[3] == {"artifactLocation": {"uri": "pyproject.toml"}, "region": {"startLine": 1}}


def test_sarif_does_not_take_a_boxed_answer_for_a_placeholder():
    result = json.loads(sarif_log(report("boxed{1}")))["runs"][0]["results"][0]
    assert result["message"]["text"].startswith("boxed{{1}}\n")


def test_junit_fails_warnings_only_when_strict():
    def failed(strict):
        suites = ElementTree.fromstring(junit_xml(report(), strict))
        names = [case.get("name") for case in suites.iterfind("*/testcase[failure]")]
        assert (suites.get("tests"), suites.get("failures")) == ("7", str(len(names)))
        return names

    assert failed(False) == ["answer", "failed"]
    assert failed(True) == ["answer", "lenient", "failed"]


def markup(markdown):
    """The kinds of token that a renderer sees, and the HTML that it would pass through."""
    blocks = MarkdownIt().enable("table").parse(markdown)
    tokens = [token for block in blocks for token in (block, *(block.children or []))]
    return [token.content if "html" in token.type else token.type for token in tokens]


@given(awkward)
@example("a\\|b")
def test_anyones_text_stays_text(text):
    hostile = report(text, reward=text)
    assert len(ElementTree.fromstring(junit_xml(hostile).encode()).findall("*/testcase")) == 7
    assert len("\n".join(annotation_lines(hostile)).encode().decode().splitlines()) == 4
    assert markup(validation_markdown(hostile)) == markup(validation_markdown(report()))


def test_no_format_holds_a_secret(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-reports")
    leaky = report("bad key sk-not-for-reports")
    for write in (sarif_log, junit_xml, validation_markdown, annotation_lines):
        assert "sk-not" not in str(write(leaky)) and "bad key" in str(write(leaky))


def test_a_long_summary_is_cut_between_blocks():
    long = report()
    long["findings"] *= 500
    text = validation_markdown(long, most_bytes=5000)
    assert len(text.encode()) <= 5000 and text.count("```") % 2 == 0 and "left out" in text
