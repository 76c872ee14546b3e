"""Which untracked files hold credentials, and so are kept out of a review of the working tree."""

import re
from pathlib import Path, PurePosixPath

from bot.domain.redaction import may_hold_credentials
from bot.domain.text import decode_text

SAMPLE_BYTES = 100_000

_ALWAYS = re.compile(
    r"(^|/)(\.env(rc)?|\.env[._-][\w.-]+|[\w.-]+\.env|\.dev\.vars|[._]netrc|\.(npmrc|pypirc|pgpass|htpasswd|s3cfg|boto)"
    r"|\.(git-credentials|my\.cnf|dockercfg|vault[_-](token|pass\w*))|id_(rsa|dsa|ecdsa|ed25519)\w*|kubeconfig"
    r"|\.kube/config|\.docker/config\.json|auth\.json)$"
    r"|\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|ovpn|kubeconfig|tfvars(\.json)?|tfstate(\.backup)?)$",
    re.IGNORECASE,
)
_IF_DATA = re.compile(r"(secret|credential|password|token|service[_-]?account|api[_-]?key)s?([._-][^/]*)?$", re.I)
_DATA = {"", ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".properties", ".xml", ".txt", ".csv", ".asc"}
_BACKUP = re.compile(r"(\.(bak|old|orig|save|local)|~)$")
_NOT_PRIVATE = re.compile(
    r"^\.github/|(^|/)[A-Z]\w+file$|\.(example|sample|template|dist|py|[cm]?[jt]sx?|rb|go|php|sh)$"
)
_PRIVATE_KEY = re.compile(r"PRIVATE KEY(?: BLOCK)?-----[^-]{40}|PuTTY-User-Key-File|AGE-SECRET-KEY-1|client-key-data:")


def holds_credentials(root: Path, path: str) -> bool:
    """By its name or by a private key in it. A program never does: it is reviewed, with its secrets masked."""
    name, file = _BACKUP.sub("", path), root / path
    if _NOT_PRIVATE.search(name) or file.is_symlink():
        return False
    if _ALWAYS.search(name):
        return True
    if PurePosixPath(name).suffix.lower() not in _DATA or not file.is_file():
        return False
    with file.open("rb") as opened:
        start = decode_text(opened.read(SAMPLE_BYTES))
    is_named_so = may_hold_credentials(name) or _IF_DATA.search(name)
    return not start.startswith("#!") and bool(is_named_so or _PRIVATE_KEY.search(start))
