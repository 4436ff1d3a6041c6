"""The policy, kept in step with the allowlist's file."""

from pathlib import Path

from judgefetch._for_proxy import Config, load_policy, warn
from judgefetch_allowlist.reasons import InputError
from judgefetch_proxy._monitor import Monitor


class LivePolicy:
    def __init__(self, config: Config, monitor: Monitor) -> None:
        self._config = config
        self._monitor = monitor
        self._loaded = self._seen = self._stamp()
        self.current = load_policy(config)

    def refresh(self) -> None:
        """Called at intervals. A broken file leaves the old policy in force."""
        before = self._seen
        self._seen = self._stamp()
        # A file that is still being written may end in half a name, which is another host's.
        if self._seen != before or self._seen == self._loaded:
            return
        self._loaded = self._seen
        try:
            policy = load_policy(self._config)
        except InputError as error:
            self._monitor.allowlist_stale.set(1)
            warn(f"the old allowlist stays in force: {error}")
            return
        if self._stamp() == self._loaded:
            self.current = policy
            self._monitor.allowlist_stale.set(0)
            warn(f"allowlist reloaded; hosts: {len(policy.allowlist.hosts):,}")

    def _stamp(self) -> tuple[int, ...] | None:
        """It follows links, since Kubernetes updates a mounted file by swapping one."""
        path = self._config.allowlist
        try:
            stat = path.stat() if isinstance(path, Path) else None
        except OSError:
            return None
        return stat and (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
