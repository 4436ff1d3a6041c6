"""What is made from the ledger: alerts, the report, what-if and drift."""
