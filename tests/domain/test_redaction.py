import pytest

from bot.domain.redaction import redact

# Put together here, so that no secret scanner takes this file for a leak.
NOISE = "a1B2c3D4e5"
JWT = ".".join(["eyJ" + NOISE * 2, "eyJ" + NOISE * 3, NOISE + "-_" + NOISE])
KEY_LINE = "MIIE" + NOISE * 6
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))

CREDENTIALS = [
    *(f"gh{kind}_" + "a1B2" * 9 for kind in "pousr"),
    "ghs_" + NOISE,
    "ghs_" + NOISE * 60,
    "ghs_12345_" + JWT,
    "github_pat_" + NOISE * 2 + "_" + NOISE * 6,
    "sk-ant-api03-" + NOISE * 4 + "-_" + NOISE,
    "sk-" + NOISE * 5,
    "sk-proj-" + NOISE * 3 + "_" + NOISE,
    *(kind + "A1B2" * 4 for kind in ("AKIA", "ASIA", "ABIA", "ACCA")),
    "AIza" + NOISE * 3 + "-_abc",
    "ya29." + NOISE * 5,
    "GOCSPX-" + NOISE * 3,
    "sk_live_" + NOISE * 3,
    "rk_test_" + NOISE * 3,
    "whsec_" + NOISE * 3,
    JWT,
]
PLACES = ["{}", "It logs {}.", 'KEY="{}"', r'"first\n{}"', "?q=a%20{}&b", "MY_{} x", "İİ {}"]


@pytest.mark.parametrize("credential", CREDENTIALS, ids=lambda credential: credential[:14])
@pytest.mark.parametrize("place", PLACES)
def test_a_credential_is_replaced_whole_wherever_it_stands(credential, place):
    assert redact(place.format(credential)) == place.format("[redacted]")


@pytest.mark.parametrize(
    ("place", "secret"),
    [
        ("postgres://app:{}@db.internal/shop", "hunter2"),
        ("redis://:{}@cache:6379/0", "p@ss#word"),
        ("Authorization: Bearer {}", "abc123.def"),
        ("curl -H 'authorization: basic {}' x", "dXNlcjpwYXNz"),
        ('{{"Authorization": "token {}"}}', "0f" * 20),
        ('headers["Authorization"] = "Bearer {}"', "opaque-Value"),
        ('req.Header.Set("Authorization", "Bearer {}")', NOISE),
        ("Proxy-Authorization: {}", NOISE * 3),
        ("aws_secret_access_key = {}", "a1B2/+c3D4" * 4),
        ('"SecretAccessKey":\n  "{}"', "a1B2/+c3D4" * 4),
        ("SESSION_TOKEN={}", "a1B2/+c3D4" * 4),
    ],
)
def test_a_secret_is_known_by_where_it_stands(place, secret):
    assert redact(place.format(secret)) == place.format("[redacted]")


@pytest.mark.parametrize(
    "key",
    [
        f"{BEGIN}\n{KEY_LINE}\nAB==\n{END}",
        f"{BEGIN}\nMIIE\n{END}",
        rf"{BEGIN}\n{KEY_LINE}\n{END}",
        f'{BEGIN}\\n" +\n    "{KEY_LINE}\\n" +\n    "{END}',
        f"{BEGIN}\n-{KEY_LINE}\n-{END}",
        f"{BEGIN}\nProc-Type: 4,ENCRYPTED\n\n{KEY_LINE}\n{END}",
        f"{BEGIN}\n{KEY_LINE}\n{KEY_LINE}",
    ],
    ids=["plain", "short", "escaped", "joined", "removed", "encrypted", "cut"],
)
def test_a_private_key_goes_and_the_text_around_it_stays(key):
    assert redact(f"before {key}\nand after") == "before [redacted]\nand after"


ORDINARY = [
    "commit 682cad39f1c2b7a4161062d3e5f60718293a4b5c, sha256:" + "9f" * 32,
    "550e8400-e29b-41d4-a716-446655440000",
    "highs_and_lows = ghs_token_prefix + github_pat_pattern + npm_config_registry",
    'token.startswith(("ghp_", "sk-ant-", "xoxb-"))',
    '<div class="sk-fading-circle-container task-0123456789abcdef0123456789">',
    'f"postgres://{user}:{password}@{host}/db"',
    "https://x-access-token:${GITHUB_TOKEN}@github.com https://u:$PASSWORD@h amqp://%s:%s@%s",
    "https://user:<password>@host and https://user:***@host",
    "http://localhost:8080/@me http://localhost:8080?to=a@b.example git@github.com:acme/shop.git",
    'headers = {"Authorization": f"Bearer {token}"}',
    'headers["Authorization"] = "Bearer " + token',
    "Authorization: Bearer $TOKEN, Authorization: Bearer YOUR_API_KEY, Authorization: Bearer <key>",
    "It sends Authorization: Bearer tokens. Authorization: missing on this route.",
    "authorization = oauth2_scheme_for_this_request",
    f'if pem.startswith("{BEGIN}") and pem.endswith("{END}"):',
    f"-----BEGIN PUBLIC KEY-----\n{KEY_LINE}\n-----END PUBLIC KEY-----",
]


@pytest.mark.parametrize("ordinary", ORDINARY)
def test_ordinary_code_is_untouched(ordinary):
    assert redact(ordinary) == ordinary


def test_known_secrets_go_whatever_their_shape():
    assert redact("a (open/sesame+) b open%2Fsesame%2B", ["open/sesame+\n"]) == "a ([redacted]) b [redacted]"


def test_overlapping_secrets_leave_no_part_behind():
    assert redact("<correct horse battery>", iter(["correct horse", "horse battery"])) == "<[redacted]>"


def test_a_short_or_blank_secret_does_not_shred_the_text():
    assert redact("test_cart.py signs with test", ["", " ", "test"]) == "test_cart.py signs with [redacted]"


def test_redacting_twice_changes_nothing_more():
    once = redact(" ".join([*CREDENTIALS, "https://a:b@c", "Authorization: Bearer " + NOISE]))
    assert redact(once) == once
