"""JUnit XML, the report format that CI systems display."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from judgefetch._base.output import xml_text


class JUnitCase(NamedTuple):
    group: str
    name: str
    outcome: Literal["passed", "failure", "error", "skipped"] = "passed"
    message: str = ""
    details: Sequence[str] = ()
    """Lines that are shown under the message."""
    seconds: float | None = None


def junit_xml(suite_name: str, cases: Sequence[JUnitCase]) -> bytes:
    """Write a report with one test suite. Every text in a case may be untrusted."""
    counts = Counter(case.outcome for case in cases)
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name=suite_name,
        tests=str(len(cases)),
        failures=str(counts["failure"]),
        errors=str(counts["error"]),
        skipped=str(counts["skipped"]),
    )
    for case in cases:
        names = {"classname": xml_text(case.group), "name": xml_text(case.name)}
        element = ElementTree.SubElement(suite, "testcase", names)
        if case.seconds is not None:
            element.set("time", f"{case.seconds:.3f}")
        if case.outcome != "passed":
            outcome = ElementTree.SubElement(element, case.outcome, message=xml_text(case.message))
            outcome.text = "\n".join(map(xml_text, case.details))
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))
