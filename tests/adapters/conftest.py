from adapter_kit import site  # noqa: F401
