"""Realistic fake credentials, assembled at run time so that no scanner flags this repository."""

import base64
import json
import random
import string
import textwrap
from typing import NamedTuple

LETTERS = string.ascii_letters
ALNUM = LETTERS + string.digits
URL_SAFE = ALNUM + "-_"
BASE64 = ALNUM + "+/"
BASE32 = string.ascii_uppercase + "234567"
HEX = "0123456789abcdef"


class Credential(NamedTuple):
    name: str
    line: str  # the secret where people really leave it
    secret: str


def _maker(seed):
    generator = random.Random(seed)
    return lambda length, alphabet=ALNUM: "".join(generator.choices(alphabet, k=length))


def _encoded(value):
    return base64.urlsafe_b64encode(json.dumps(value, separators=(",", ":")).encode()).decode().rstrip("=")


def keys(seed=0):
    """Secrets that their shape gives away wherever they stand, by name."""
    some = _maker(seed)

    def digits(length):
        return some(length, "123456789")

    return {
        "anthropic": f"sk-ant-api03-{some(93, URL_SAFE)}AA",
        "anthropic-oauth": f"sk-ant-oat01-{some(95, URL_SAFE)}",
        "openai": f"sk-proj-{some(74, URL_SAFE)}T3Blbk" + f"FJ{some(74, URL_SAFE)}",
        "openrouter": f"sk-or-v1-{some(64, HEX)}",
        "deepseek": f"sk-{some(32, HEX)}",
        "groq": f"gsk_{some(52)}",
        "xai": f"xai-{some(80)}",
        "huggingface": f"hf_{some(34, LETTERS)}",
        "google": f"AIza{some(35)}",
        "aws-key-id": f"AKIA{some(16, BASE32)}",
        "github": f"ghp_{some(36)}",
        "github-oauth": f"gho_{some(36)}",
        "github-fine-grained": f"github_pat_{some(22)}_{some(59)}",
        "gitlab": f"glpat-{some(20)}",
        "slack": f"xoxb-{digits(12)}-{digits(13)}-{some(24)}",
        "slack-webhook": f"https://hooks.slack.com/services/T0{digits(7)}/B0{digits(9)}/{some(24)}",
        "stripe": f"sk_live_{some(99)}",
        "stripe-webhook": f"whsec_{some(32)}",
        "sendgrid": f"SG.{some(22)}.{some(43)}",
        "twilio": f"SK{some(32, HEX)}",
        "npm": f"npm_{some(36)}",
        "pypi": "pypi-AgEIcHlw" + f"aS5vcmc{some(120, URL_SAFE)}",
        "docker": f"dckr_pat_{some(27)}",
        "digitalocean": f"dop_v1_{some(64, HEX)}",
        "shopify": f"shpat_{some(32, HEX)}",
        "databricks": f"dapi{some(32, HEX)}",
        "vault": f"hvs.{some(95)}",
        "linear": f"lin_api_{some(40)}",
        "notion": f"ntn_{digits(11)}{some(35)}",
        "google-oauth": f"ya29.{some(140, URL_SAFE)}",
        "google-client-secret": f"GOCSPX-{some(28)}",
        "telegram": f"{digits(10)}:AA{some(33)}",
        "age": "AGE-SECRET-" + f"KEY-1{some(58, 'QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L')}",
        "jwt": f"{_encoded({'alg': 'HS256', 'typ': 'JWT'})}.{_encoded({'sub': some(12)})}.{some(43)}",
    }


def private_key(seed=0):
    body = "\n".join(textwrap.wrap("MIIE" + _maker(seed)(404, BASE64), 64))
    kind = "RSA PRIVATE " + "KEY"
    return f"-----BEGIN {kind}-----\n{body}\n-----END {kind}-----"


def credentials(seed=0):
    some = _maker(f"context {seed}")

    def chosen():
        return some(1, string.ascii_uppercase) + some(6, string.ascii_lowercase) + some(2, string.digits)

    placed = {
        "aws-secret": ("aws_secret_access_key = {}", some(40, ALNUM * 3 + "/+")),
        "aws-csv": (f"AKIA{some(16, BASE32)},{{}}", some(40)),
        "aws-session": ("export AWS_SESSION_TOKEN={}", "IQoJ" + some(400, BASE64)),
        "azure-storage": ("AccountName=shop;AccountKey={};EndpointSuffix=core", some(86, BASE64) + "=="),
        "signed-url": ("https://shop.blob.example.com/a.zip?sv=2024&sig={}&se=1", some(43) + "%3D"),
        "datadog": ("datadog_site_id: {}", some(40, HEX)),
        "postgres-url": ("DATABASE_URL=postgres://app:{}@db.internal:5432/shop", chosen()),
        "redis-url": ("It connects to redis://:{}@cache:6379/0.", some(20)),
        "url-with-at": ("mssql+pyodbc://sa:{}@db/shop", f"P@{chosen()}!"),
        "git-remote": ("git clone https://{}@git.example.com/shop.git", some(40, HEX)),
        "query": ("GET /v1/orders?page=2&api_key={}&sort=date", some(32, HEX)),
        "bearer": ('curl -H "Authorization: Bearer {}" https://api.example.com', some(40)),
        "basic": ("Authorization: Basic {}", base64.b64encode(f"admin:{chosen()}".encode()).decode()),
        "key-header": ("X-Api-Key: {}", some(32, HEX)),
        "cookie": ("Cookie: theme=dark; sid={}", some(32)),
        "curl-user": ("curl -u deploy:{} https://ci.example.com", chosen()),
        "mysql": ("mysql -h db -u root -p{} shop", chosen()),
        "flag": ("pg_tool --password {} --host db", chosen()),
        "env-password": ("DB_PASSWORD={}", some(9, string.ascii_lowercase)),
        "env-symbols": ("SMTP_PASS={}", f"{chosen()}(#&{some(3)}"),
        "env-token": ("SERVICE_TOKEN={}", some(32, HEX)),
        "django": ("SECRET_KEY = '{}'", "django-insecure-" + some(50, ALNUM + "!@#$%^&*(-_=+)")),
        "json-password": ('{{"user": "app", "password": "{}"}}', chosen()),
        "json-in-json": ('"{{\\"client_secret\\": \\"{}\\"}}"', some(32)),
        "yaml-password": ("  password: {}", some(12, string.ascii_lowercase)),
        "passphrase": ('passphrase = "{}"', f"correct {some(5, string.ascii_lowercase)} battery staple"),
        "xml": ("<password>{}</password>", chosen()),
        "connection-string": ("Server=db;User Id=sa;Password={};Encrypt=true", chosen()),
        "npmrc": ("//registry.example.com/:_authToken={}", "-".join(some(n, HEX) for n in (8, 4, 4, 4, 12))),
        "netrc": ("machine example.com login me password {}", chosen()),
        "prose": ("The staging password is {}, so try that.", chosen()),
        "markdown": ("- **API key:** `{}`", some(28)),
    }
    pem = private_key(seed)
    return [
        *(Credential(name, f"It still fails with {key}.", key) for name, key in keys(seed).items()),
        *(Credential(name, line.format(secret), secret) for name, (line, secret) in placed.items()),
        Credential("private-key", pem, pem.splitlines()[3]),
        Credential("service-account", json.dumps({"private_key": pem + "\n"}), pem.splitlines()[3]),
    ]
