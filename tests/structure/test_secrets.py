"""What counts as a credential, and what masking leaves of the text around one."""

import pytest

from bot.review.listing import Masks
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
        'RESET_PASSWORD = "auth/resetPassword"',
        'url = "/login?password="+given+"&next=home"',
        'type = hidden ? "password" : "email"',
        'fields = ["password", "email"]',
        "'password' => 'required|min:8', 'passwd' => 'hashed'",
        '"registry-auth-token": "5.1.1",',
        'error.password = "Too short"',
        'render_pass = "shadows"; token = "identifier"; tlsSecret = "shop-tls"',
        'button.connect(window, "clicked")',
        "connect(user=user,password=given)",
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


@pytest.mark.parametrize(
    ("path", "template", "password"),
    [
        *(("a.py", 'password = "{}"', word) for word in ("swordfish", "MySecretPassw0rd!", "4711", "mysecretpassword")),
        ("a.js", "auth: {{ user: 'app', pass: '{}' }}", "swordfish"),
        ("a.py", 'if given.password == "{}":', "swordfish"),
        ("a.py", 'SECRET_KEY = os.getenv("SECRET_KEY", "{}")', "swordfish"),
        ("a.py", 'smtp.login("app", "{}")', "swordfish"),
        ("a.cs", 'Open("Server=db;Password={};")', "swordfish"),
        ("a.sh", "PGPASSWORD={} psql", "swordfish"),
        ("a.py", "# " + "İ" * 40 + '\npassword = "{}"\nstart()\n', "swordfish"),
        ("compose.yaml", "  POSTGRES_PASSWORD: {} # ours\r\n", "swordfish"),
        ("db.yaml", "user: app\rpassword: {}\rport: 1\r", "swordfish"),
        ("settings.xml", "<password>{}</password>", "swordfish"),
    ],
)
def test_a_password_that_looks_like_a_word_is_masked_and_left_to_the_model_to_report(path, template, password):
    assert mask(template.format(password), path) == template.format("[redacted]")
    assert list(credentials_in(path, template.format(password))) == []


@pytest.mark.parametrize("kind", ["string", "function", "object", "number"])
def test_a_test_of_a_passwords_type_stays_readable(kind):
    code = f"if (typeof user.password === '{kind}') load()"
    assert mask(code, "a.js") == code


def test_each_word_of_a_passphrase_is_masked():
    masked = mask('passphrase = "correct horse"\npwd = "Sun&moon!"')
    assert masked == 'passphrase = "[redacted] [redacted]"\npwd = "[redacted]&[redacted]"'


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("ja.json", '{"password": "パスワードは8文字以上です"}'),
        ("db.yaml", f"kind: SealedSecret\nspec:\n  encryptedData:\n    password: Ag{NOISE * 20}==\n"),
        ("db.yaml", f"kind: Secret\ndata:\n  password: ENC[AES256_GCM,data:{NOISE},iv:{NOISE}=,type:str]\n"),
        ("db.yaml", "password: vault:kv/data/shop#db1\n"),
    ],
    ids=["message", "sealed", "sops", "vault"],
)
def test_configuration_that_is_made_to_be_committed_is_no_finding(path, text):
    assert list(credentials_in(path, text)) == []


def test_a_secret_of_several_lines_is_masked_where_they_end_in_cr():
    assert NOISE not in mask(f"kind: Secret\rmetadata:\r  name: db\rdata:\r  url: {NOISE}\r", "deploy/db.yaml")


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


def test_files_that_are_masked_together_each_hide_the_secrets_of_both_their_versions(tmp_path):
    notes = "".join(f"note {number}\n" for number in range(100))
    base = {"old.txt": notes + KEY.text, "gone.py": GITHUB.text, "plain.py": "a = 1\n"}
    head = {"old.txt": None, "new.txt": notes, "gone.py": None, "added.py": PASSWORD.text, "plain.py": "a = 2\n"}
    masks = Masks(make_change(tmp_path, base, head))
    masks.load([*head, "absent.py"])
    assert masks.lines("new.txt", [KEY.secret]) == ["[redacted]"]
    assert list(filter(masks.hide_any, [*head, "absent.py"])) == ["old.txt", "new.txt", "gone.py", "added.py"]


@pytest.mark.parametrize("in_a_key", ["base", "head"])
def test_a_line_hides_what_is_secret_in_either_version_and_nothing_more(tmp_path, in_a_key):
    line = f'"{KEY.secret}", run(password="swordfish")'
    bare = {"base": {"a.py": f"{line}\n"}, "head": {"a.py": f"{line}\n"}}
    masks = Masks(make_change(tmp_path, **bare | {in_a_key: {"a.py": f"{BEGIN}\n{line}\n{END}\n"}}))
    assert masks.lines("a.py", [line]) == ['"[redacted]", run(password="[redacted]")']
