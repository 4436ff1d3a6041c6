"""The tool in each library's own shape. Import the module for yours; each needs its extra."""

from judgefetch.adapters._turns import NoVerdict

__all__ = ["NoVerdict"]
