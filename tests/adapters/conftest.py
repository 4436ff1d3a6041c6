from adapter_kit import model, site  # noqa: F401
