import pytest

from bot.domain.redaction import REDACTED
from bot.structure.related import related_code
from tests.support.repos import make_change

QUERY = {"shop/queries.py": 'LOAD = "SELECT coupon_code, email FROM carts"\n'}
VARIABLE = 'variable "{}" {{\n  type = string\n}}\n'


@pytest.fixture
def leftovers(tmp_path):
    def gather(base, head):
        change = make_change(tmp_path, base, head)
        [excerpts] = related_code(change, [change.files], [4000])
        return [it.path for it in excerpts if "still names" in it.why]

    return gather


@pytest.mark.parametrize(
    ("path", "migration"),
    [
        ("db/2.sql", "ALTER TABLE carts DROP COLUMN IF EXISTS coupon_code;"),
        ("db/2.sql", 'alter table public.carts\r\n  rename column "coupon_code" to voucher;\r'),
        ("db/2.sql", "ALTER TABLE carts\n  DROP COLUMN email;"),
        ("db/2.sql", "ALTER TABLE carts RENAME TO baskets;"),
        ("db/2.sql", "DROP TABLE carts;"),
        ("db/2.sql", 'ALTER TABLE "public"."carts" DROP COLUMN "email";'),
        ("db/2.sql", "ALTER TABLE carts DROP email;"),
        ("db/2.py", 'op.drop_column("carts", "email")'),
        ("db/2.py", 'migrations.RemoveField(\n    model_name="cart",\n    name="coupon_code",\n)'),
        ("db/2.js", 'knex.schema.alterTable("carts", (table) => {\n  table.dropColumn("email");\n});'),
        ("db/2.rb", "rename_column :carts, :coupon_code, :voucher"),
    ],
)
def test_a_migration_brings_the_users_of_what_it_drops(leftovers, path, migration):
    others = {
        "shop/mail.py": "email = 1\n",
        "db/migrations/1.sql": "CREATE TABLE carts (coupon_code int, email int);\n",
    }
    assert leftovers(QUERY | others, {path: f"{migration}\n"}) == ["shop/queries.py"]


@pytest.mark.parametrize(
    ("home", "declaration", "user", "use"),
    [
        ("store/vars.tf", VARIABLE.format("bucket_label"), "main.tf", 'bucket_label = "a"'),
        ("store/vars.tf", VARIABLE.format("region"), "store/main.tf", "place = var.region"),
        ("vars.tf", VARIABLE.format("region"), "main.tf", "place = var.region"),
        ("config.yaml", "retry_limit: 3\n", "app.py", 'settings["retry_limit"]'),
        (".env.example", "SMTP_HOST=mail\n", "mail.js", "connect(process.env.SMTP_HOST)"),
        ("mail.py", 'connect(os.environ["SMTP_HOST"])\n', "compose.yaml", "  SMTP_HOST: mail"),
        ("site.css", ".btn-main {\n}\n", "page.html", '<a class="wide btn-main">'),
        ("cli.py", 'parser.add_argument("--verbose")\n', "run.sh", "tool --verbose"),
        ("web.py", 'route("/api/carts/<id>")\n', "cart.js", "fetch(`http://host/api/carts/${id}`)"),
        ("Makefile", "build-docs: all\n", ".github/workflows/ci.yml", "- run: make build-docs"),
        ("price.py", "def unit_price(item):\n    return 1\n", "page.html", "{{ unit_price(item) }}"),
        ("price.py", "def unit_price(item):\n    return 1\n", "docs/prices.md", "Call `unit_price`."),
    ],
)
def test_a_removed_name_brings_its_users_unless_it_only_moved(leftovers, home, declaration, user, use):
    base = {home: declaration, user: f"{use}\n"}
    assert leftovers(base, {home: "\n"}) == [user]
    assert leftovers(base, {home: "\n", f"moved/{home}": f"\n\n{declaration}"}) == []


def test_a_file_of_credentials_shows_the_name_and_no_value(tmp_path):
    base = {"mail.py": 'connect(os.environ["SMTP_HOST"])\n', ".env.production": "SMTP_HOST=relay7\nPIN=hunter2\n"}
    change = make_change(tmp_path, base, {"mail.py": "\n"})
    [[excerpt]] = related_code(change, [change.files], [4000])
    assert (excerpt.path, excerpt.lines) == (".env.production", (f"SMTP_HOST {REDACTED}",))


def test_a_way_back_that_drops_a_new_column_is_quiet(tmp_path):
    change = make_change(tmp_path, {"README": ""}, QUERY | {"down.sql": "ALTER TABLE carts DROP COLUMN coupon_code;\n"})
    assert related_code(change, [[change.by_path["down.sql"]]], [4000]) == [[]]


def test_plain_words_longer_names_and_the_words_of_a_format_are_quiet(leftovers):
    job = "timeout-minutes: 5\n"
    base = {"a.yml": f"{job}name: a\nbtn-main: 1\n", "b.yml": job, "c.yml": job}
    base["notes.html"] = "timeout-minutes, name, btn-main-wide\n"
    assert leftovers(base, {"a.yml": "\n"}) == []


def test_generated_files_and_changelogs_are_not_users(leftovers):
    others = dict.fromkeys(("uv.lock", "vendor/a.js", "vendor/modules.txt", "CHANGELOG.md"), "retry_limit\n")
    others |= {"stubs.py": "# Generated. Do not edit.\nretry_limit\n", "config.yaml": "retry_limit: 3\n"}
    assert leftovers(others, {"config.yaml": "\n"}) == []


def test_only_a_few_of_many_users_are_shown_and_code_comes_first(leftovers):
    users = {f"{name}{n}.{suffix}": "coupon_code\n" for n in range(30) for name, suffix in (("a", "md"), ("z", "py"))}
    found = leftovers(users, {"2.sql": "ALTER TABLE carts DROP COLUMN coupon_code;\n"})
    assert [path[0] for path in found] == ["z"] * 6
