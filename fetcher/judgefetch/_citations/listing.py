"""One answer's result as lines for a person. Callers escape each line before they print it."""

from collections.abc import Collection, Iterator

from judgefetch._citations.findings import Finding, Status, faults, is_complete
from judgefetch._citations.run import Result

_WIDTH = 300  # characters of any one piece of outside text


def is_unchecked(result: Result) -> bool:
    """No fault was found, but only because none of its citations could be checked."""
    return bool(result["passed"] and result["coverage"] == 0)


def lines(result: Result, fail_on: Collection[str], *, verbose: bool = False) -> Iterator[str]:
    """The answer, and the citations that failed it. With `verbose`, every citation and claim."""
    mark = "ERROR" if result["error"] else "ok" if result["passed"] else "FAIL"
    note = "" if result["citations"] else " (no citations)"
    if is_unchecked(result):
        mark, note = "?", " (unchecked)"
    yield f"{mark:<6}{result['id']}{note}"
    for finding in result["citations"]:
        is_fault = bool(faults([finding], fail_on)) or not is_complete([finding])
        if is_fault or verbose:
            for number, line in enumerate(_describe(finding, is_fault)):
                yield " " * (20 if number else 6) + line
    for claim in result["claims"] if verbose else ():
        lacks = f" (the passages lack: {', '.join(claim['missing'])})" if claim["missing"] else ""
        yield f"{'':6}{claim['verdict']:<13} {claim['statement'][:_WIDTH]}{lacks[:_WIDTH]}"


def _describe(finding: Finding, is_fault: bool) -> Iterator[str]:
    reason = f" ({finding['reason']})" if finding.get("reason") else ""
    yield f"{finding['status']:<14}{finding['url'][:_WIDTH]}{reason}"
    details = {"claim": finding["claim"]} if is_fault else {}
    if finding["status"] == Status.QUOTE_MISSING:
        details |= {"quote": " | ".join(finding["quotes"]), "nearest": finding["passage"] or ""}
    details["not in the page"] = ", ".join(finding.get("missing_figures", ()))
    details |= {"evidence": finding.get("evidence", ""), "judge": finding.get("explanation", "")}
    if is_fault and finding["status"] != Status.DEAD:
        details["hint"] = finding.get("hint", "")
    yield from (f"{name}: {text[:_WIDTH]}" for name, text in details.items() if text)
