from pathlib import Path


def test_a_key_is_shown_once_kept_as_a_hash_and_revoked_by_its_id(keeneye):
    key = keeneye("keys", "create", "acme/shop", "--label", "nightly\nCI", exits=0).stdout.strip()
    _, key_id, secret = key.split("_")
    [line] = keeneye("keys", "list", "Acme/Shop", exits=0).stdout.splitlines()
    assert line.startswith(key_id)
    assert line.endswith("acme/shop  nightly CI")
    assert secret not in line

    kept = b"".join(path.read_bytes() for path in Path(keeneye.env["KEENEYE_DATA_DIR"]).glob("keeneye.db*"))
    assert key_id.encode() in kept
    assert secret.encode() not in kept

    keeneye("keys", "revoke", key_id, exits=0)
    assert "no such key" in keeneye("keys", "revoke", key, exits=2).stderr


def test_no_key_is_made_for_what_no_review_could_name(keeneye):
    assert "such as acme/shop" in keeneye("keys", "create", "https://github.com/acme/shop", exits=2).stderr
