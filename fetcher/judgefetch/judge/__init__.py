"""Checks on a judge of your own: the ones that `judgefetch judge` applies to its model."""

from judgefetch._citations.checks import Action, Cause, Check, check_verdict

__all__ = ["Action", "Cause", "Check", "check_verdict"]
