"""A sandbox's config, and what its proxy and its command are each given of it."""

import shutil
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from judgefetch._base.config_loading import as_toml, config_path, load_config
from judgefetch._base.ledger_location import is_credential, key_file_variables, whole
from judgefetch._cli.init import web_settings
from judgefetch._egress.policy import load_policy
from judgefetch._for_proxy.loaded_config import LoadedConfig
from judgefetch._ledger.database import keeping_files
from judgefetch_allowlist.reasons import InputError


class SandboxConfig(LoadedConfig):
    @staticmethod
    def load(named: str | None, *, web: bool, under_call: bool) -> "SandboxConfig":
        """Load the config that --config names. --web needs none, but follows one that is there."""
        path = config_path(named)
        is_named = named or path != Path("judgefetch.toml")
        file = None if web and not is_named and not path.exists() else path.absolute()
        settings = web_settings() if web else {}
        if not under_call and load_config(file, settings).proxy.require_call:
            raise InputError(f"{file}: proxy.require_call is on, so give --answer FILE")
        # This run's proxy has no other client, so what the ledger has seen does not bear on it.
        return SandboxConfig(load_config(file, {**settings, "require_call": under_call}), file)

    @property
    def ledger_passwords(self) -> set[str]:
        ledger = self.config.ledger
        return set() if isinstance(ledger, Path) else ledger.passwords()

    def require_no_ledger_variable(self, variables: Mapping[str, str]) -> None:
        for name, value in variables.items():
            if is_credential(name, value):
                fix = "leave it out"
                raise InputError(f"--env {name}: a command gets no way into the ledger; {fix}")

    def require_valid_files(self) -> None:
        """Name the user's own file if it is broken. The proxy would name its copy."""
        load_policy(self.config)
        self.require_valid_ca_file()

    def keeping_ledger_files(self) -> AbstractContextManager[None]:
        """Create the ledger's files, and keep them in existence until the block ends."""
        return keeping_files(self.config.ledger)

    def copy_for_proxy(self, folder: Path) -> Path:
        """Copy the config and its files, since the proxy reloads an allowlist that is edited."""
        config = self.config
        settings = config.model_dump(mode="json", exclude_none=True)
        settings["ledger"] = whole(config.ledger)
        settings["network"]["sidecar"] = None
        # The proxy is stopped after the command has ended, so it need not wait for open tunnels.
        settings["proxy"]["drain_s"] = 0.1
        if isinstance(config.allowlist, Path):
            settings["allowlist"] = str(shutil.copyfile(config.allowlist, folder / "allowlist.txt"))
        if ca_file := config.network.ca_file:
            settings["network"]["ca_file"] = str(shutil.copyfile(ca_file, folder / "trusted.pem"))
        path = folder / "proxy.toml"
        path.write_text(as_toml(settings), encoding="utf-8")
        return path

    def variables_for_proxy(self) -> dict[str, str]:
        """Give the variables with which a proxy in another folder finds the ledger's key files."""
        return key_file_variables()

    def for_command(self) -> bytes:
        """Write the config without what may hold a password, which only the proxy needs."""
        outward: Any = {"ledger": True, "network": {"upstream_proxy", "unsafe_upstream_resolves"}}
        # A default stays unwritten, since `judgefetch mcp` has one of its own.
        written = self.config.model_dump(mode="json", exclude=outward, exclude_unset=True)
        return as_toml(written).encode()

    def may_hold_password(self) -> bool:
        """Whether the config's own file must be kept from the command."""
        if self.file is None:
            return False
        # The file may name a ledger that a variable overrides.
        names_server = b"postgres" in self.file.read_bytes().lower()
        return names_server or "@" in (self.config.network.upstream_proxy or "")
