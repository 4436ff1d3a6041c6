"""Which files and folders usually hold credentials. A secret under any other name needs --hide."""

import fnmatch
import re
from pathlib import Path

_FOLDERS = {
    *(".ssh", ".aws", ".azure", ".gnupg", ".kube", ".secrets", ".judgefetch-ca"),
    *(".envs", ".env.d"),  # A folder named .env is a virtual environment.
}
_TOOL_FOLDERS = {".config/gcloud", ".config/gh", ".config/rclone"}
_TOOL_FILES = {
    *(".docker/config.json", ".m2/settings.xml"),
    *("huggingface/token", "huggingface/stored_tokens", ".huggingface/token"),
}
_FILES = (
    # Environment variables
    *(".env", ".env[._~-]*", "#.env*", "*.env", "*.env~", "*.env.local", "*.env.bak"),
    *(".envrc", ".envrc.*", ".flaskenv", ".dev.vars", ".dev.vars.*", "local.settings.json"),
    # Logins to servers and registries
    *("[._]netrc", ".git-credentials", ".npmrc", ".yarnrc.yml", ".pypirc", "auth.json"),
    *(".pgpass", ".pg_service.conf", ".my.cnf", ".htpasswd", ".vault-token", ".dockercfg"),
    *("pip.conf", "kaggle.json", ".databrickscfg", ".modal.toml", ".mcp.json"),
    # Clouds
    *("credentials", ".boto", ".s3cfg", "kubeconfig", "*.kubeconfig", "token.json"),
    *("*credentials.json", "client_secret*.json", "*service?account*.json"),
    *("*.tfvars", "*.tfvars.json", "*.tfstate", "*.tfstate.backup", ".terraformrc"),
    *("credentials.toml", "credentials.yaml", "credentials.yml"),
    *(".secrets", "secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml"),
    # Keys
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_*_sk"),
    *("*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.ppk", "*.kdbx"),
    # The second ledger that an earlier release's sandbox left in the working folder
    *("*-sandbox.db", "*-sandbox.db-wal"),
)
_FILE_NAME = re.compile("|".join(map(fnmatch.translate, _FILES)), re.IGNORECASE)
_MAY_BE_A_KEY = re.compile(r"id_[^.]+|[^.]*[_-]key|.*\.(pem|asc|p8)", re.IGNORECASE)
_PRIVATE_KEY = re.compile(rb"PRIVATE KEY")
# A CI job's checkout leaves its token in git's config, as a header or in the remote's URL.
_GIT_LOGIN = re.compile(rb"extraheader|https?://[^/\s]+@", re.IGNORECASE)
_BYTES_SEARCHED = 1 << 16


def is_credential_folder(parent: str, name: str) -> bool:
    """`parent` is the path of the folder that holds it."""
    return name in _FOLDERS or _last_two(parent, name) in _TOOL_FOLDERS


def is_credential_file(parent: str, name: str) -> bool:
    if _FILE_NAME.match(name) or _last_two(parent, name) in _TOOL_FILES:
        return True
    if _MAY_BE_A_KEY.fullmatch(name):
        return _holds(Path(parent, name), _PRIVATE_KEY)
    if name == "config" and "/.git/" in f"{parent}/":
        return _holds(Path(parent, name), _GIT_LOGIN)
    return False


def _last_two(parent: str, name: str) -> str:
    return f"{parent.rpartition('/')[2]}/{name}"


def _holds(path: Path, sign: re.Pattern[bytes]) -> bool:
    try:
        with path.open("rb") as file:
            return bool(sign.search(file.read(_BYTES_SEARCHED)))
    except PermissionError:  # The command may be able to chmod it.
        return True
