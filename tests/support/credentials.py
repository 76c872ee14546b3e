"""Made-up credentials in the providers' formats. They are drawn at random, so that the repository holds none."""

import random
import re
import string
from dataclasses import dataclass

ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "b": string.ascii_letters + string.digits + "+/",
    "u": string.ascii_letters + string.digits + "_-",
    "h": "0123456789abcdef",
    "d": string.digits,
    "U": string.ascii_uppercase + "234567",
    "p": string.ascii_letters + string.digits + "!#%*+",
}
BEGIN, END = (f"-----{edge} PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))

# <a36> is 36 characters of alphabet "a". The secret is the last such field.
KINDS = {
    "github": ("app.py", 'client = Client("ghp_<a36>")'),
    "github-fine-grained": ("app.py", 'client = Client("github_pat_<a22>_<a59>")'),
    "gitlab": ("app.rb", 'Gitlab.client("glpat-<u20>")'),
    "aws": ("app.py", 'aws_access_key_id = "AKIA<U16>"\naws_secret_access_key = "<b40>"'),
    "aws-secret-alone": ("config.ini", "aws_secret_access_key = <b40>"),
    "google": ("app.js", 'load("AIza<u35>");'),
    "google-oauth": ("app.json", '{"client_secret": "GOCSPX-<u28>"}'),
    "azure-storage": ("app.cs", 'Open("AccountName=shop;AccountKey=<b86>==;EndpointSuffix=core.windows.net");'),
    "anthropic": ("app.py", 'Anthropic("sk-ant-api03-<u93>AA")'),
    "openai": ("app.py", 'OpenAI("sk-proj-<u74>T3Blbk' + 'FJ<u74>")'),
    "hugging-face": ("app.py", 'login(token="hf_<a34>")'),
    "slack": ("app.go", 'slack.New("xoxb-<d11>-<d12>-<a24>")'),
    "slack-webhook": ("app.py", 'post("https://hooks.slack.com/services/T<U8>/B<U10>/<a24>")'),
    "stripe": ("app.php", 'Stripe::setApiKey("sk_live_<a24>");'),
    "stripe-webhook": ("app.ts", 'const endpointSecret = "whsec_<a32>";'),
    "sendgrid": ("app.js", 'mail.setApiKey("SG.<u22>.<u43>");'),
    "npm": (".npmrc", "//npm.shop.dev/:_authToken=npm_<a36>"),
    "pypi": ("release.sh", "twine upload -p pypi-AgEIcHlwaS5vcmc<u80>"),
    "digitalocean": ("main.tf", 'do = "dop_v1_<h64>"'),
    "shopify": ("app.rb", 'open("shpat_<h32>")'),
    "datadog": ("compose.yaml", "DATADOG_API_KEY: <h32>"),
    "jwt": ("app.js", 'send("eyJhbGciOiJIUzI1NiJ9.eyJzdWIi<a40>.<u43>");'),
    "private-key": ("deploy.pem", f"{BEGIN}\nMIIE<b60>\n<b64>\n<b64>\n{END}"),
    "private-key-in-json": ("account.json", f'{{"private_key": "{BEGIN}\\nMIIE<b60>\\n<b64>\\n{END}\\n"}}'),
    "database-url": ("settings.py", 'URL = "postgres://app:<a16>@db.shop.io/shop"'),
    "mongodb-url": ("app.js", 'connect("mongodb+srv://app:<a16>@cluster0.shop.net/shop");'),
    "url-in-lock-file": ("package-lock.json", '"resolved": "https://ci:<a32>@npm.shop.dev/a.tgz",'),
    "bearer-header": ("app.py", 'headers = {"Authorization": "Bearer <a32>"}'),
    "curl-user": ("deploy.sh", "curl -u deploy:<a16> https://api.shop.io"),
    "password-in-code": ("App.java", 'String dbPassword = "<p14>";'),
    "password-in-yaml": ("values.yaml", "db:\n  password: <a14>"),
    "password-in-env": (".env", "DB_PASSWORD=<p14>"),
    "password-in-xml": ("settings.xml", "<password><a14></password>"),
    "hex-key": ("app.go", 'apiKey := "<h32>"'),
    "unnamed-argument": ("app.py", 'connect("db.shop.io", "app", "<a16>")'),
}


@dataclass(frozen=True)
class Sample:
    path: str
    text: str
    secret: str


def made_up(kind, chance=None):
    chance, fields = chance or random.Random(kind), []

    def drawn(field):
        fields.append("".join(chance.choices(ALPHABETS[field[1]], k=int(field[2]))))
        return fields[-1]

    path, template = KINDS[kind]
    return Sample(path, re.sub(r"<(\w)(\d+)>", drawn, template) + "\n", fields[-1])
