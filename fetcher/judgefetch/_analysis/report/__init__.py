"""The ledger as one HTML page. It reads records and never their evidence."""
