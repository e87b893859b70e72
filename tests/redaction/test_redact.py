import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sesstree.redaction import redact, redact_personal
from support.credentials import credentials, keys, private_key

SETTINGS = [
    "Tried {}; it failed.",
    "(`{}`)",
    "$ deploy --with {} && echo done",
    "https://example.com/hook?t={}&page=2",
    "X-Custom: {}\r\n",
    "VALUE={}\nOTHER=1",
    '{{"value":"{}","n":1}}',
    '"first\\n{}\\nthird"',
    "- value: '{}'",
    "Schlüssel 🔑 {}。",
]


def traces(secret, text):
    return [secret[at : at + 9] for at in range(len(secret) - 8) if secret[at : at + 9] in text]


@pytest.mark.parametrize("seed", range(5))
def test_no_credential_survives(seed):
    planted = credentials(seed)
    assert len(planted) > 60
    together = redact("\n".join(line for _, line, _ in planted))
    for name, line, secret in planted:
        assert secret in line
        assert not traces(secret, redact(line)), name
        assert secret not in together, name
        assert secret not in redact(json.dumps({"output": line})), name
    assert redact(together) == together


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_key_goes_wherever_it_stands_and_its_surroundings_stay(setting):
    for name, key in keys().items():
        assert redact(setting.format(key)) == setting.format("[redacted]"), name


def test_lines_are_kept():
    text = "\n".join(line for _, line, _ in credentials() if "\n" not in line)
    assert redact(text).count("\n") == text.count("\n")


def test_a_private_key_goes_whole_even_if_indented_numbered_or_cut_short():
    lines = private_key().splitlines()
    assert redact("before\n" + "\n".join(lines) + "\nafter") == "before\n[redacted]\nafter"
    assert redact("key: |\n  " + "\r\n  ".join(lines) + "\nnext: 1") == "key: |\n  [redacted]\nnext: 1"
    assert redact("\n".join(f"{n:6}\t{line}" for n, line in enumerate(lines, 1))).strip() == "1\t[redacted]"
    assert redact("\n".join(lines[:4]) + "\nThat is all I saw.") == "[redacted]\nThat is all I saw."
    assert redact(private_key() + "\nafter", keep_lines=True) == "[redacted]" + "\n" * len(lines) + "after"
    assert redact(f"It starts with {lines[0]} as usual.") == f"It starts with {lines[0]} as usual."


@pytest.mark.parametrize(
    "text",
    [
        "Fixed in 3f786850e387550fdab836ed7e6dc881de23001b, see sess:0123456789ab and src/auth/token.py:88.",
        "commit: 3f786850e387550fdab836ed7e6dc881de23001b",
        "cache key: 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
        "session_id: 0b5c3f0e-7d1a-4c53-9a41-6f1f0c2d8e77",
        "The token 3f786850 was dropped in tool call toolu_01A09q90qw90lq917835lq9.",
        "token = get_token()",
        "token = base64.b64encode(raw)",
        "the password: it expires",
        "The password is stored in plain text, and the secret is rotated.",
        "Password: required",
        "password: src/auth/login.py:12",
        "def login(password: str, token: str | None = None) -> Token:",
        "connect(password=password, secret=self.secret2)",
        'password = os.environ["DB_PASSWORD"]',
        'PASSWORD_FIELD = "password"',
        'password = input("Password: ")',
        "DB_PASSWORD=${DB_PASSWORD} API_KEY=$KEY SECRET=<your secret> TOKEN={{ vault.token }}",
        "OPENAI_API_KEY=sk-... or your-api-key-here",
        "PWD=/srv/app max_tokens=4096 tokens: 84000 first_pass=True",
        "postgres://user:password@localhost/db and http://localhost:8080/@scope",
        "Authorization: Bearer $TOKEN, as Bearer authentication requires",
        "Use --password to set it, or --token TOKEN.",
        "docker run -u 1000:1000 curlimages/curl",
        "task-queue-for-background-jobs-v2",
        "--- PASS: TestLogin2 (0.01s)",
        "secret: oauth2-proxy-secret",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/home/ann/shop/src/a.py:3", "src/a.py:3"),
        ("/home/ann/shop/.trees/fix/src/a.py", "src/a.py"),
        ("cd /home/ann/shop && ls /home/ann/shop/ -I/home/ann/shop/inc", "cd . && ls ./ -Iinc"),
        ("/home/ann/shop-old/a /home/ann/shop.bak", "~/shop-old/a ~/shop.bak"),
        ("/home/anna/a /mnt/home/ann/shop/a", "/home/anna/a /mnt/home/ann/shop/a"),
        ("It is in /home/ann.", "It is in ~."),
        ('at file:///home/ann/shop/a.js "x\\n/home/ann/b"', 'at a.js "x\\n~/b"'),
        (r"C:\Work\shop\a.py C:\\Work\\shop\\b.py C:/Work/shop/c.py", "a.py b.py c.py"),
    ],
)
def test_paths(text, expected):
    roots = ["/home/ann/shop/", "/home/ann/shop/.trees/fix", r"C:\Work\shop"]
    assert redact(text, roots, "/home/ann") == expected


def test_the_root_of_the_file_system_is_no_folder_to_hide():
    assert redact("/etc/hosts a/b", ["/"], "/") == "/etc/hosts a/b"


FRAGMENTS = ["password", "TOKEN", "=", ": ", '"', " ", "\n", "://", "@", "/a/b", "/", "x7Kq2", "é", "\ud800"]


@given(st.lists(st.sampled_from([*FRAGMENTS, "[redacted]", keys()["github"]]), max_size=20).map("".join))
def test_a_second_pass_changes_nothing_and_lines_are_kept(text):
    once = redact(text, ["/a/b"], "/a")
    assert redact(once, ["/a/b"], "/a") == once
    assert once.count("\n") == text.count("\n")


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "eyJa1",
        "token=",
        "token=a&",
        'secret="',
        "://a:",
        "curl -u a1B2c3D4e5F6g7H8 ",
        "sk-",
        "1 ",
        "a@b.",
    ],
)
def test_repetitive_text_does_not_hang(unit):
    text = unit * (100_000 // len(unit))
    assert redact_personal(redact(text + "\nend")).endswith("\nend")


@pytest.mark.parametrize(
    "datum",
    [
        *("ann.lee+shop@mail.co.uk", "+44 20 7946 0958", "+14155552671", "(415) 555-2671", "415-555-2671"),
        *("4111 1111 1111 1111", "5555555555554444", "3782-822463-10005", "078-05-1120", "AB 12 34 56 C"),
        "DE89 3704 0044 0532 0130 00",
    ],
)
def test_personal_data_goes(datum):
    assert redact_personal(f'Ask "{datum}", or {datum}.') == 'Ask "[redacted]", or [redacted].'


def test_a_bare_number_goes_when_it_is_named():
    assert redact_personal('{"phone": "07946095812", "id": 7946095812}') == (
        '{"phone": "[redacted]", "id": 7946095812}'
    )


@pytest.mark.parametrize(
    "code",
    [
        "@pytest.mark.slow\n+@app.route('/')\ny = a@b.T + x@w.dot(v)",
        "git@github.com:acme/shop.git react@18.2.0 icon@2x.png user@example.com",
        "2024-01-15 10:30:00 +0100, 1700000000000, 192.168.100.1000, 4111111111111112",
        "limit = +2147483647; pi = +3.14159265358; x = 0.4111111111111111",
        "550e8400-e29b-41d4-a716-446655440000",
    ],
)
def test_code_is_not_personal_data(code):
    assert redact_personal(code) == code
