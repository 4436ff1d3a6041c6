"""A command's config, with the file that it came from and the files that it names."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from judgefetch._base.config import Config
from judgefetch._base.config_loading import config_path, load_config
from judgefetch._cli.outputs import policy_files, require_apart
from judgefetch._egress.tls import tls_context
from judgefetch._ledger.database import ledger_files


@dataclass(frozen=True)
class LoadedConfig:
    config: Config
    file: Path | None
    """None if --web stands in for one."""

    @staticmethod
    def for_proxy(named: str | None, listen: str | None) -> "LoadedConfig":
        """Load the config that --config names, or else the usual one."""
        file = config_path(named)
        # The tool and the proxy share a config, and the proxy must not send its requests to itself.
        overrides: dict[str, str | None] = {"sidecar": None}
        if listen:
            overrides["listen"] = listen
        return LoadedConfig(load_config(file, overrides), file)

    @property
    def ca_dir(self) -> Path:
        """The default folder of the proxy's CA. Every command must find the same one."""
        if isinstance(self.config.ledger, Path):
            folder = self.config.ledger.parent
        elif self.file:
            folder = self.file.absolute().parent
        else:
            folder = Path.cwd()
        return folder / ".judgefetch-ca"

    @property
    def policy_files(self) -> list[Path]:
        return policy_files(self.file, self.config)

    @property
    def ledger_files(self) -> list[Path]:
        return ledger_files(self.config.ledger)

    def require_apart(
        self,
        outputs: Mapping[str, Path | None],
        inputs: Iterable[Path] = (),
        *,
        keeps_ca_file: bool = True,
    ) -> None:
        """Raise if an output, given by its flag, would overwrite an input or one of these files."""
        kept = self.policy_files
        ca_file = self.config.network.ca_file
        if ca_file and not keeps_ca_file:
            kept.remove(ca_file)
        require_apart(outputs, [*inputs, *kept, *self.ledger_files])

    def require_valid_ca_file(self) -> None:
        tls_context(self.config.network.ca_file)
