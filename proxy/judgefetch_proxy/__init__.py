"""The sidecar and the sandbox. Internal: run them as `judgefetch proxy` and `sandbox`."""
