"""What counts as a credential, and what masking leaves of the text around one."""

import pytest

from bot.structure.credentials import added_credentials, credentials_in
from bot.structure.secrets import WINDOW_CHARS, mask
from tests.domain.test_redaction import CREDENTIALS, ORDINARY, PLACES
from tests.support.credentials import BEGIN, END, KINDS, made_up
from tests.support.repos import make_change

GITHUB, KEY, PASSWORD = made_up("github"), made_up("private-key"), made_up("password-in-code")
NOISE = GITHUB.secret
OTHERS = ["xoxb-" + "1029384756-" * 2 + NOISE[:24], "npm_" + NOISE]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "unnamed-argument"])
def test_a_credential_is_found_once_and_masked_in_place(kind):
    sample = made_up(kind)
    text = f"# é\udcff\0\n{sample.text}the end\n"
    [found] = credentials_in(sample.path, text)
    masked = mask(text, sample.path)
    assert sample.secret not in masked + found.quote
    assert masked.startswith("# é\udcff\0\n")
    assert masked.split("\n").index("the end") == text.split("\n").index("the end")
    assert mask(masked, sample.path) == masked


@pytest.mark.parametrize("credential", CREDENTIALS + OTHERS, ids=lambda credential: credential[:14])
@pytest.mark.parametrize("place", PLACES)
def test_a_token_is_masked_whole_wherever_it_stands(credential, place):
    assert mask(place.format(credential)) == place.format("[redacted]")


@pytest.mark.parametrize(
    "code",
    [
        *ORDINARY,
        "password = base64UrlDecode2(stored)",
        "password = form2.password",
        "token = nextToken2",
        'publicKeyToken="1fc8b3b9a1e18e3b"',
        'token = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9..."',
        'password = "${DB_PASSWORD}"',
        'PASSWORD = "password"',
        'password: "Enter 8 characters"',
        'api_key = "YOUR_API_KEY_GOES_HERE_1"',
        'secret = "stripe/live/webhook-v2"',
        '"@inquirer/password": "^4.0.21-beta1",',
        "postgres://postgres:postgres@localhost/shop",
        'key = "AKIAIOSFODNN7' + 'EXAMPLE"',
        f'token = "ghp_{"x" * 36}"',
        f'cache_key = "{"9f0a3c71be" * 4}"',
    ],
)
def test_placeholders_and_ordinary_code_stay_as_they_are(code):
    assert mask(code, "app.py") == code


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (f"# {BEGIN}\nos.system(request.args['cmd'])\n# {KEY.secret}\n# {END}", "os.system(request.args['cmd'])"),
        (f"# {BEGIN}\ndeleteAllUserAccounts\n# {KEY.secret}\n# {END}", "deleteAllUserAccounts"),
        (f'a="password=";{NOISE};wipe(disk);b=""', ";wipe(disk);b="),
        (f'a="password=",{NOISE},user.admin=1,b=""', ",user.admin=1,"),
        (f"curl https://ci:{NOISE}&&reboot&&@shop.io", "&&reboot&&"),
        ("curl https://ci:$(cat${IFS}id1)@shop.io", "$(cat${IFS}id1)"),
        (made_up("slack-webhook").text, "https://hooks.slack.com/services/"),
        (made_up("mongodb-url").text, "@cluster0.shop.net/shop"),
    ],
)
def test_code_that_is_dressed_as_a_secret_stays_in_view(text, code):
    assert code in mask(text, "app.py")


@pytest.mark.parametrize("sample", [made_up("gitlab"), KEY], ids=["token", "key"])
@pytest.mark.parametrize("before", [WINDOW_CHARS * 3 // 4 - 30, WINDOW_CHARS - 30, WINDOW_CHARS * 2])
def test_a_long_text_hides_nothing_at_any_offset(sample, before):
    padding = "\ufeff" + "é" * before + "\n"
    assert mask(padding + sample.text + padding) == padding + mask(sample.text) + padding


def test_the_data_of_a_kubernetes_secret_counts():
    manifest = f"kind: Secret\nmetadata:\n  name: db\ndata:\n  url: {NOISE}\n"
    assert [each.quote for each in credentials_in("deploy/db.yaml", manifest)] == ["  url: [redacted]"]


def added(tmp_path, head, base=None, ignore=()):
    found = added_credentials(make_change(tmp_path, base or {"README.md": "Shop\n"}, head), ignore)
    return [(each.path, each.line) for each in found]


@pytest.mark.parametrize("path", ["package-lock.json", "vendor/a/b.go", "dist/app.min.js", "README.md", ".env.example"])
def test_a_token_counts_also_where_the_model_does_not_read(tmp_path, path):
    assert added(tmp_path, {path: f"\n{GITHUB.text}"}) == [(path, 2)]


def test_fixtures_and_the_passwords_of_examples_do_not_count(tmp_path):
    fixtures = dict.fromkeys(["tests/test_a.py", "web/a.spec.ts", "src/fixtures/a.json"], GITHUB.text + KEY.text)
    examples = dict.fromkeys(["README.md", "examples/app.py", "settings.py.example"], PASSWORD.text)
    local = {"compose.yaml": f"url: postgres://app:{NOISE}@db:5432/shop\n", "legacy/a.py": GITHUB.text}
    assert added(tmp_path, fixtures | examples | local, ignore=["legacy/"]) == []


@pytest.mark.parametrize("pragma", ["pragma: allowlist secret", "gitleaks:allow", "kingfisher:ignore", "an example"])
def test_a_change_cannot_excuse_its_own_credential(tmp_path, pragma):
    assert added(tmp_path, {"a.py": f"{GITHUB.text.strip()}  # {pragma}\n"}) == [("a.py", 1)]


def test_one_that_is_only_moved_is_not_added(tmp_path):
    base = {"a.py": GITHUB.text, "old.pem": KEY.text, "tests/test_a.py": PASSWORD.text}
    head = {"a.py": "", "b.py": f"def make():\n    {GITHUB.text}", "old.pem": None, "new.pem": KEY.text}
    assert added(tmp_path, head | {"tests/test_a.py": None, "c.py": PASSWORD.text}, base) == [("c.py", 1)]
