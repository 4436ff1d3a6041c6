"""The policy, kept in step with the allowlist's file."""

from pathlib import Path

from judgefetch._base.config import Config
from judgefetch._base.output import warn
from judgefetch._egress.policy import load_policy
from judgefetch_allowlist.reasons import InputError


class LivePolicy:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._seen = self._stamp()
        self._loaded = self._seen
        self.current = load_policy(config)
        self.is_stale = False
        """The file has changed, and is broken."""

    def refresh(self) -> None:
        """Load the file again if it has changed. A broken one leaves the old policy in force."""
        before = self._seen
        self._seen = self._stamp()
        # A file that is still being written may end in half a name, which is another host's.
        if self._seen != before or self._seen == self._loaded:
            return
        self._loaded = self._seen
        try:
            policy = load_policy(self._config)
        except InputError as error:
            self.is_stale = True
            warn(f"the old allowlist stays in force: {error}")
            return
        if self._stamp() == self._loaded:
            self.current = policy
            self.is_stale = False
            warn(f"allowlist reloaded; hosts: {len(policy.allowlist.hosts):,}")

    def _stamp(self) -> tuple[int, ...] | None:
        """Tell one version of the file from another, through the link that Kubernetes swaps."""
        path = self._config.allowlist
        try:
            stat = path.stat() if isinstance(path, Path) else None
        except OSError:
            return None
        return stat and (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
