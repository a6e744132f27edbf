"""Reading SARIF and npm's audit, rating their rules, and correlating them.

The fixtures are what bandit, semgrep, ESLint, npm and pnpm wrote about made-up code and advisories.
"""

import json
import subprocess
import sys
from datetime import date

import pytest

import afterword
from tests.support import MADE_UP_KEY, ROOT, SHARED

FIXTURES = ROOT / "tests/fixtures/scanners"
CASES = SHARED / "faults/cases"
needs_cases = pytest.mark.skipif(not CASES.is_dir(), reason="the shared cases are absent")


def at(uri=None, line=3, **more):
    artifact = {"uri": uri, **more} if uri else more
    return [{"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line}}}]


def result(**more):
    return {"ruleId": "R1", "message": {"text": "The door is open."}, **more}


def run(*results, name="lint", rules=(), extensions=(), **more):
    tool = {"driver": {"name": name, "rules": rules}, "extensions": extensions}
    return {"tool": tool, "results": results, **more}


def sarif(*runs, **more):
    return json.dumps({"version": "2.1.0", "runs": runs, **more}, indent=1)


def read(*results, **more):
    return afterword.parse_findings(sarif(run(*results, **more)))


def one(*results, **more):
    (finding,) = read(*results, **more).findings
    return finding


def rule(name="R1", level="note", **more):
    return {"id": name, "defaultConfiguration": {"level": level}, **more}


def ruff(project, code=None):
    (project / "shop.py").write_text(code or (FIXTURES / "shop.txt").read_text())
    options = "check --isolated --no-cache --select=F,S --output-format=sarif".split()
    command = [sys.executable, "-m", "ruff", *options]
    return subprocess.run(command, capture_output=True, text=True).stdout


@needs_cases
def test_a_new_cve_is_not_the_fixed_one(cli):
    case = CASES / "sarif-new-cve-paired-with-old"
    afterword.save_findings(case / "before.sarif", day=date(2026, 6, 1))
    assert cli("findings", "dismiss", "T-01", "--reason", "build tool only").code == 0
    afterword.save_findings(case / "after.sarif", day=date(2026, 6, 8))
    compared = afterword.compare_findings(skill="trivy")
    assert [f.rule for f in compared.resolved] == ["CVE-2025-10001"]
    assert [(f.title, f.dismissed) for f in compared.new] == [
        ("CVE-2026-20002 (Package: labelkit)", None)
    ]
    assert cli("findings", "compare", "--fail-on", "high").code == 1


@needs_cases
def test_a_rule_in_an_extension_fails_the_gate(cli):
    for name, day in (("before", 1), ("after", 8)):
        report = CASES / f"sarif-rules-in-extensions/{name}.sarif"
        afterword.save_findings(report, day=date(2026, 6, day))
    ran = cli("findings", "compare", "--fail-on", "high", "--json")
    assert ran.code == 1 and [each["rule"] for each in ran.json["failing"]] == ["py/sql-injection"]


@needs_cases
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("rules-in-extensions/after", {"py/unused-import": "Low", "py/sql-injection": "High"}),
        ("rejected-suppression/scan", {"weak-hash": "High"}),
    ],
)
def test_the_shared_cases(name, expected):
    findings = afterword.parse_findings(CASES / f"sarif-{name}.sarif").findings
    assert {f.rule: f.severity for f in findings} == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("bandit", "B404 3 Low, B324 7 High, B602 11 High, B307 15 Medium, B110 21 Low"),
        ("semgrep", "weak-hash 7 Medium, shell-call 11 High"),
        ("eslint", "no-unused-vars 1 High, eqeqeq 4 Medium"),
    ],
)
def test_real_producers(name, expected, project):
    (project / "cart.js").touch()
    found = afterword.parse_findings(FIXTURES / f"{name}.sarif").findings
    assert ", ".join(f"{f.rule} {f.location.line} {f.severity}" for f in found) == expected
    assert {f.location.file for f in found} < {"shop.py", "cart.js"}
    assert all(f.rated and not f.fingerprint and f.category == f.rule for f in found)


@pytest.mark.parametrize(
    "reference",
    [
        {"ruleId": None, "rule": {"index": 0, "toolComponent": {"index": 0}}},
        {"rule": {"toolComponent": {"guid": "pack"}}},
        {"ruleId": None, "rule": {"guid": "one"}},
        {"ruleIndex": 0},
        {"ruleIndex": -1},
        {"ruleId": "R1/md5"},
    ],
)
def test_a_rule_is_found_in_an_extension(reference):
    pack = {"guid": "pack", "rules": [rule(guid="one", properties={"security-severity": "9.8"})]}
    found = one(result(**reference), rules=[rule("R0")], extensions=[pack])
    assert (found.severity, found.rule) == ("Critical", reference.get("ruleId") or "R1")


def test_the_component_decides_between_two_rules_of_one_id():
    results = result(), result(rule={"toolComponent": {"index": 0}})
    found = read(*results, rules=[rule()], extensions=[{"rules": [rule(level="error")]}]).findings
    assert [f.severity for f in found] == ["Low", "High"]


@pytest.mark.parametrize(
    ("given", "severity"),
    [
        ({}, "Medium"),
        ({"level": "none"}, "Low"),
        ({"level": "Critical"}, "Critical"),
        ({"level": "spicy"}, None),
        ({"kind": "review"}, None),
        ({"kind": "open", "level": "none"}, None),
        ({"kind": "unheard-of", "level": "error"}, "High"),
        ({"level": "note", "properties": {"security-severity": 9}}, "Critical"),
        ({"level": "note", "properties": {"security-severity": "HIGH"}}, "High"),
        ({"level": "error", "properties": {"security-severity": "3.9"}}, "Low"),
        ({"level": "error", "properties": {"security-severity": "0.0"}}, "High"),
    ],
)
def test_severity(given, severity):
    found = one(result(**given))
    assert (found.severity, found.rated) == (severity or "Medium", bool(severity))


@pytest.mark.parametrize("descriptor", [{"id": "R1"}, {"index": 0}])
def test_an_override_outranks_the_default_and_not_the_result(descriptor):
    override = {"descriptor": descriptor, "configuration": {"level": "error"}}
    call = {"ruleConfigurationOverrides": [override]}
    found = read(result(), result(level="warning"), rules=[rule()], invocations=[call]).findings
    assert [f.severity for f in found] == ["High", "Medium"]
    results = (result(provenance={"invocationIndex": index}) for index in (0, 1))
    found = read(*results, rules=[rule()], invocations=[{}, call]).findings
    assert [f.severity for f in found] == ["Low", "High"]


@pytest.mark.parametrize(
    "states", [[], ["rejected"], ["underReview"], ["accepted", "rejected"], ["unheard-of"]]
)
def test_only_an_accepted_suppression_hides_a_result(states):
    assert one(result(suppressions=[{"status": each} for each in states])).is_open


def test_what_is_left_out_is_counted():
    report = read(
        result(suppressions=[{"kind": "inSource"}]),
        result(suppressions=[{"status": "accepted"}]),
        result(kind="pass"),
        result(baselineState="absent"),
        result(baselineState="unchanged"),
    )
    assert [f.status for f in report.findings] == ["fixed", "open"]
    assert "1 pass, 2 suppressed" in report.warnings[0]


@pytest.mark.parametrize(
    ("message", "title"),
    [
        ({"id": "own", "arguments": ["gate", "{0}"]}, "gate is {open} to {0}"),
        ({"id": "shared"}, "From the driver"),
        ({"id": "missing"}, "Open door"),
        ({"markdown": "Only Markdown"}, "Only Markdown"),
        ({"text": "Use {{}} for {0}"}, "Use {{}} for {0}"),
        ({"text": r"From [a\[0\]](1) to run[x](2)"}, "From a[0] to run[x](2)"),
        ({"text": "See [why](https://example.com/a)"}, "See why (https://example.com/a)"),
        ({"text": "This one has a [source](1)."}, "Open door: This one has a source."),
        ({"text": "Package: oak\nInstalled Version: 1"}, "Open door (Package: oak)"),
    ],
)
def test_messages(message, title):
    strings = {"own": {"text": "{0} is {{open}} to {1}"}}
    rules = [rule(messageStrings=strings, shortDescription={"text": "Open door"})]
    given = run(result(message=message, relatedLocations=[{"id": 1}]), rules=rules)
    given["tool"]["driver"]["globalMessageStrings"] = {"shared": {"text": "From the driver"}}
    assert afterword.parse_findings(sarif(given)).findings[0].title == title


def bases(top):
    return {"originalUriBaseIds": {"SRC": {"uri": "src/", "uriBaseId": "TOP"}, "TOP": top}}


@pytest.mark.parametrize(
    ("locations", "more"),
    [
        (at("./src/a%20b.py"), {}),
        (at("src\\a b.py"), {}),
        (at("src/a b.py", uriBaseId="%SRCROOT%"), {}),
        (at(index=1), {"artifacts": [{}, {"location": {"uri": "src/a b.py"}}]}),
        (at("a b.py", uriBaseId="SRC"), bases({})),
        (at("a b.py", uriBaseId="SRC"), bases({"uri": "file:///ci/job/"})),
        (at("file:///c%3A/job/src/a b.py"), bases({"uri": "file:///C:/job/"})),
        (at("file://host/job/src/a b.py"), bases({"uri": "file://host/job/"})),
        (at("/job/src/a b.py"), {"invocations": [{"workingDirectory": {"uri": "file:/job"}}]}),
        (at("/job/src/a b.py"), {"versionControlProvenance": [{"mappedTo": {"uri": "/job/"}}]}),
        ([{}, *at("src/a b.py")], {}),
    ],
)
def test_the_subject_is_the_path_in_the_project(locations, more):
    assert one(result(locations=locations), **more).subject == "src/a b.py:3"


@pytest.mark.parametrize("root", ["file:///C:/job", "D:\\a\\job", "file:///home/runner/work/x/x"])
def test_another_checkouts_root_is_told_by_the_files(root, project):
    (project / "src").mkdir()
    for name in ("src/a.py", "a.py"):
        (project / name).touch()
    paths = f"{root}/src/a.py", f"{root}/gone.py", "file:///usr/lib/b.py"
    report = read(*(result(locations=at(each)) for each in paths))
    assert [f.subject for f in report.findings] == ["src/a.py:3", "gone.py:3", "/usr/lib/b.py:3"]
    assert "1 finding(s) are outside" in report.warnings[0]


def test_a_base_inside_the_project_keeps_its_folder(project):
    given = result(locations=at("a.py", uriBaseId="SRC"))
    assert one(given, **bases({"uri": (project / "api").as_uri()})).subject == "api/src/a.py:3"
    assert one(given, **bases({"uriBaseId": "SRC"})).subject.endswith("src/a.py:3")


@pytest.mark.parametrize(
    ("given", "subject"),
    [
        ({"locations": [{"logicalLocations": [{"index": 0}]}]}, "shop::Cart"),
        ({"analysisTarget": {"uri": "a.dll"}}, "a.dll"),
        ({"locations": at(index=5)}, ""),
    ],
)
def test_a_result_with_no_line_of_code(given, subject):
    logical = [{"fullyQualifiedName": "shop::Cart"}]
    assert one(result(**given), logicalLocations=logical).subject == subject


def test_fingerprints_are_short_and_placeholders_are_left_out():
    results = [
        result(
            locations=at("a.py", line),
            fingerprints={"match id/v1": f"{MADE_UP_KEY} {line}"},
            partialFingerprints={"same": "0", "primaryLocationLineHash": f"{line}:1"},
        )
        for line in (1, 2)
    ]
    afterword.save_findings(sarif(run(*results)))
    first, second = (f.fingerprint.split(" ") for f in afterword.findings_history()[0].findings)
    assert [each[:-12] for each in first] == ["match_id/v1=", "primaryLocationLineHash="]
    assert not set(first) & set(second)


def test_each_result_keeps_its_line_in_the_report():
    decoy = {"results": [{"note": '"results": [{'}]}
    text = sarif(run(result(kind="pass"), result(properties=decoy)), run(result(ruleId="R2")))
    found = afterword.parse_findings(text).findings
    assert [text.split("\n")[f.line].strip() for f in found] == [
        f'"ruleId": "{name}",' for name in ("R1", "R2")
    ]


def noted(level, key="toolExecutionNotifications"):
    note = {"level": level, "message": {"text": f"No use {MADE_UP_KEY}"}, "locations": at("b.py")}
    return [{"executionSuccessful": True, key: [note]}]


REFUSED = {
    "failed": sarif(run(result()), run(invocations=[{"executionSuccessful": False}])),
    "b.py:3: No use": sarif(run(invocations=noted("error", "toolConfigurationNotifications"))),
    "properties is missing": (FIXTURES / "semgrep-failed.sarif").read_text(),
    "did not finish": sarif(run(results=None)),
    "no runs": '{"version": "2.1.0", "runs": null}',
    "other files": sarif(run(externalPropertyFileReferences={"results": [{}]})),
    "outside their run": sarif(run(), inlineExternalProperties=[{"results": [result()]}]),
    "result 2 of lint": sarif(run(result(), "text")),
    "write 2.1.0": sarif(run(), version="1.0.0"),
    "occurs twice": '{"runs": [{"results": [{"ruleId": "R1"}], "results": []}]}',
    "npm i --package-lock-only": (FIXTURES / "npm-nolock.json").read_text(),
    "405": '{"message": "405 Method Not Allowed", "error": {"summary": "", "detail": ""}}',
    "no advisory for a": '{"auditReportVersion": 2, "vulnerabilities": {"a": {"via": ["b"]}}}',
    "version 2": '{"auditReportVersion": 3, "vulnerabilities": {}}',
    "option to write SARIF": '{"results": []}',
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_scan_that_is_not_whole_saves_nothing(cause, cli, project):
    ran = cli("findings", "save", "-", stdin=REFUSED[cause])
    assert ran.code == 2 and cause in ran.err and MADE_UP_KEY not in ran.err
    assert not list(project.iterdir())


def test_a_file_that_ruff_cannot_parse_makes_its_scan_partial(project):
    with pytest.raises(afterword.InputError, match="partial: shop.py:1"):
        afterword.parse_findings(ruff(project, "def (:\n"))


def test_a_tools_warning_is_passed_on():
    assert "b.py:3: No use" in read(invocations=noted("warning")).warnings[0]


@pytest.mark.parametrize("name", ["npm", "pnpm"])
def test_an_audit_gives_one_finding_for_each_advisory_and_package(name):
    text = (FIXTURES / f"{name}.json").read_text()
    report = afterword.parse_findings(text)
    assert (report.skill, report.warnings) == ("npm-audit", [])
    assert [(f.rule, f.severity, f.title) for f in report.findings] == [
        ("GHSA-2222-3333-4444", "Critical", "Prototype pollution in cratepack"),
        ("GHSA-5555-6666-7777", "Medium", "cratepack: Slow pattern in the label parser"),
    ]
    assert {(f.subject, f.location.file) for f in report.findings} == {
        ("package.json (cratepack)", "package.json")
    }
    assert "1002" in text.split("\n")[report.findings[1].line]


def test_an_advisory_counts_once_a_package_at_its_worst():
    via = [{"source": 7, "severity": each} for each in ("low", "high")]
    audit = {"auditReportVersion": 2, "vulnerabilities": {"a": {"via": via}, "b": {"via": via}}}
    found = afterword.parse_findings(json.dumps(audit)).findings
    assert [(f.rule, f.severity) for f in found] == [("7", "High")] * 2
    assert found[0].fingerprint != found[1].fingerprint
    assert not afterword.parse_findings(json.dumps(audit | {"vulnerabilities": {}})).findings


def test_a_filtered_audit_says_so():
    audit = {"advisories": {}, "metadata": {"vulnerabilities": {"low": 1}}}
    assert "hides advisories" in afterword.parse_findings(json.dumps(audit)).warnings[0]


def test_own_json_is_unrated_without_a_severity():
    given = [{}, {"severity": "odd"}, {"severity": "Low", "rated": False}, {"severity": "Low"}]
    found = afterword.parse_findings(json.dumps([each | {"title": "A"} for each in given])).findings
    assert [f.rated for f in found] == [False, False, False, True]


def test_the_json_of_parse_reads_as_itself(cli, project):
    for text in (ruff(project), (FIXTURES / "npm.json").read_text(), '[{"title": "In a.py:3"}]'):
        parsed = cli("findings", "parse", "-", "--json", stdin=text).out
        assert cli("findings", "parse", "-", "--json", stdin=parsed).out == parsed


def test_ruff_is_unrated_until_the_project_rates_it(project):
    report = afterword.parse_findings(text := ruff(project))
    assert not any(f.rated for f in report.findings) and "[severities.ruff]" in report.warnings[0]
    (project / ".afterword.toml").write_text('[severities.ruff]\n"*" = "low"\nS = "High"\n')
    report = afterword.parse_findings(text)
    assert {(f.rule[0], f.severity, f.rated) for f in report.findings} == {
        ("F", "Low", True),
        ("S", "High", True),
    }
    assert not report.warnings


def test_the_most_specific_entry_wins(project, configure):
    (project / ".afterword.toml").write_text(
        '[severities]\nother = "Critical"\n[severities.semgrep]\nS = "High"\n"S1*" = "Low"\n'
        'S101 = "Critical"\nS102 = "Low"\n"CVE-1-10" = "Low"\npy = "Low"\n'
    )
    configure(f"[projects.'{project}'.severities.Semgrep]\nS102 = 'High'\n'*' = 'Medium'\n")
    expected = {"S602": "High", "S110": "Low", "S101": "Critical", "S102": "High"}
    expected |= {"SIM1": "Medium", "CVE-1-100": "Medium", "py/eval": "Low", "pyx": "Medium"}
    found = read(*(result(ruleId=each) for each in expected), name="Semgrep OSS").findings
    assert {f.rule: f.severity for f in found} == expected


def test_in_a_file_of_several_tools_each_keeps_its_rules(project):
    (project / ".afterword.toml").write_text('[severities.b]\nR1 = "Low"\n')
    report = afterword.parse_findings(sarif(run(result(), name="b"), run(result(), name="a")))
    assert report.skill == "a+b"
    assert [(f.rule, f.severity) for f in report.findings] == [("b:R1", "Low"), ("a:R1", "Medium")]


@pytest.mark.parametrize(
    ("entry", "cause"), [('S = "Hihg"', "'High'"), ("S = 3", "'Low'"), ('S.a = "Low"', "quotes")]
)
def test_a_bad_entry_is_named(entry, cause, project, cli):
    (project / ".afterword.toml").write_text(f"[severities.ruff]\n{entry}\n")
    ran = cli("findings", "parse", "-", stdin=sarif(run()))
    assert ran.code == 2 and ".afterword.toml: `severities.ruff.S`" in ran.err and cause in ran.err


def groups():
    found = afterword.correlate_findings().groups
    return {group.subject: sorted({each.skill for each in group.members}) for group in found}


def test_scanners_correlate_on_a_place_and_never_on_their_wording(project):
    afterword.save_findings(ruff(project))
    afterword.save_findings(FIXTURES / "bandit.sarif")
    alike = result(message={"text": "Try, Except, Pass detected."}, locations=at("cli.py", 21))
    afterword.save_findings(sarif(run(alike)))
    afterword.save_findings("- [High] The name reaches a shell in shop.py:11\n", skill="review")
    assert groups() == {
        "shop.py:11": ["bandit", "review", "ruff"],
        **{f"shop.py:{line}": ["bandit", "ruff"] for line in (7, 15, 21)},
    }


def test_advisories_correlate_on_their_package_and_not_on_the_lock_file():
    afterword.save_findings(FIXTURES / "npm.json")
    for tool, package in (("trivy", "cratepack"), ("other", "labelkit")):
        message = {"text": f"Package: {package}\nInstalled Version: 2.1.0"}
        found = result(ruleId=f"CVE-2026-{len(package)}", message=message, locations=at("a.lock"))
        afterword.save_findings(sarif(run(found, name=tool)))
    assert groups() == {"cratepack": ["npm-audit", "trivy"]}
