"""Secrets here are generated, so that no scanner takes this file for a leak."""

import json
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passdown import formats
from passdown.handoff.redaction import MARK, redact, redact_session, redact_value
from passdown.messages import (
    Json,
    Media,
    Message,
    Opaque,
    Reasoning,
    Session,
    Text,
    ToolCall,
    ToolResult,
    encode,
)
from tests.support.chats import assistant, call, user

_random = random.Random(7)
HEX, UPPER = "0123456789abcdef", string.ascii_uppercase + string.digits


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(_random.choices(alphabet, k=length))


KEYS = {
    "openai": "sk-" + "proj-" + noise(40) + "_" + noise(30),
    "anthropic": "sk-" + "ant-api03-" + noise(90) + "-AA",
    "repeated letters": "sk-" + "a" * 48,
    "stripe": "sk_" + "live_" + noise(24),
    "github": "ghp" + "_" + noise(36),
    "github fine-grained": "github" + "_pat_" + noise(22) + "_" + noise(59),
    "gitlab": "glpat" + "-" + noise(20),
    "slack": "xoxb" + "-1234567890-" + noise(24),
    "google": "AIza" + noise(35),
    "aws": "AKIA" + noise(16, UPPER),
    "hugging face": "hf" + "_" + noise(34, string.ascii_letters),
    "npm": "npm" + "_" + noise(36),
    "sendgrid": "SG" + "." + noise(22) + "." + noise(43),
    "telegram": "123456789" + ":AA" + noise(33),
    "jwt": "eyJ" + noise(30) + ".eyJ" + noise(60) + "." + noise(43),
}
TOKEN, DIGEST, PASSWORD = noise(32), noise(40, HEX), "hunter" + "2!x"
UUID = "-".join(noise(length, HEX) for length in (8, 4, 4, 4, 12))

ASSIGNMENTS = [
    "DB_PASSWORD=@",
    "Here is my API key:\n\n@\n\nUse it for staging.",
    "The password is:\r\n@\r\n",
    "**Password:**\n```text\n@\n```",
    'const apiKey =\n  "@";',
    'CLIENT_SECRET = (\n    "@"\n)',
    "deploy --password \\\n  @ \\\n  --force",
    "<password>\n  @\n</password>",
    "export STRIPE_SECRET='@'",
    "PGPASSWORD=@ psql -h db",
    "ENV ADMIN_PASSWORD @",
    "  password: @\n  user: app",
    '{"client_secret": "@", "id": 4}',
    "{'apiKey': '@'}",
    'const authToken: string = "@";',
    'os.environ["SERVICE_API_KEY"] = "@"',
    'login(user="bo", password="@")',
    "aws_secret_access_key = @",
    "aws configure set aws_secret_access_key @",
    "spring.datasource.password=@",
    "Server=db;Password=@;Encrypt=true",
    "https://example.test/v1?api_key=@&page=2",
    "<password>@</password>",
    "- name: DB_PASSWORD\n  value: @",
    "X-Api-Key: @",
    "${DB_PASSWORD:-@}",
    "password: >-\n  @",
    "| password | @ |",
    "The password for admin is @.",
    "deploy --password @ --force",
    "deploy --api-key=@",
    "postgres://app:@\0db.test:5432/app",
    "redis://:@\0cache.test",
    "curl -s -u admin:@ https://example.test",
    "mysql -u root -p@ shop",
    "sshpass -p '@' ssh host",
    "machine example.test login bo password @",
    "CREATE USER bo IDENTIFIED BY '@';",
    "My password is @, please keep it.",
    "The API key is @.",
    "**Password:** `@`",
    "数据库密码是@，请保密",
    "パスワード：@です",
    "Пароль: @",
    "비밀번호는 @입니다",
    "Das Passwort ist @.",
    "mot de passe : @",
    "The password for the staging database was @.",
    "Your password has been reset to @.",
    "password = '''@'''",
    "app:@\0tcp(db.test:3306)/app",
    "jdbc:oracle:thin:app/@\0db.test",
    "get(url, auth=('bo', '@'))",
    "echo @ | docker login -u bo --password-stdin",
]


def filled(template, secret):
    return template.replace("@", secret).replace("\0", "@")


@pytest.mark.parametrize("key", KEYS.values(), ids=KEYS)
@pytest.mark.parametrize("setting", ["@", "use @.", "密钥@。", r'{"out": "a\n@\n"}', "\x1b[32m@\x1b[0m"])
def test_a_provider_key_goes_wherever_it_stands(key, setting):
    assert redact(filled(setting, key)) == filled(setting, MARK)


@pytest.mark.parametrize("secret", [TOKEN, DIGEST, PASSWORD, UUID], ids=["token", "hex", "password", "uuid"])
@pytest.mark.parametrize("template", ASSIGNMENTS)
def test_a_named_value_goes_and_its_name_stays(template, secret):
    assert redact(filled(template, secret)) == filled(template, MARK)
    assert redact(json.dumps(filled(template, secret), ensure_ascii=False)) == json.dumps(
        filled(template, MARK), ensure_ascii=False
    )


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("Authorization: Bearer @", TOKEN),
        ('{"Authorization": "Basic @"}', noise(22) + "=="),
        ("Cookie: @", f"theme=dark; sid={TOKEN}"),
        ("https://@\0git.test/repo.git", DIGEST),
        ("https://blob.test/a?sv=2024&sig=@", TOKEN + "%3D"),
        ("https://hooks.slack.com/services/@", f"T{noise(8, UPPER)}/B{noise(8, UPPER)}/{TOKEN}"),
        ("amqp://bo:@\0queue.test", "p@ss:" + "w0rd"),
        ("postgres://app:@\0db.test/app", noise(9) + "/" + noise(9) + "+"),
        ("redis://:@\0cache.test", "ab," + PASSWORD),
        ("Authorization: @", TOKEN),
        ("password: '@'", "Correct horse " + "battery9"),
        ("token = '@'", DIGEST),
        ("MAPS_KEY=@", TOKEN),
        ("DB_PASSWORD=@", "Example" + "2024!"),
        ("postgres://app:@\0db.test", "todo-app" + "-pw"),
        ("API_KEY_BILLING=@", DIGEST),
        ("https://maps.test/a?key=@", TOKEN),
        ("stripeKey: '@'", TOKEN),
        ("AWS_SECRET_ACCESS_KEY=@", noise(13) + "/" + noise(7) + "+" + noise(8) + "EXAMPLEKEY"),
        ("POSTGRES_PASSWORD=@", "sword" + "fish"),
        ("SMTP_PASSWORD=@", "!a(b;" + "c&d#9"),
        ("password: @", "sword" + "fish"),
        ('passphrase = "@"', "four plain " + "lower words"),
        ("password=@", "contraseña" + "9"),
        ("SESSION_TOKEN=@", noise(900)),
    ],
    ids=lambda value: value[:12] if "@" in value else "",
)
def test_other_secrets(template, secret):
    assert redact(filled(template, secret)) == filled(template, MARK)


KEY_LINES = [noise(64) for _ in range(4)]
BEGIN, END = (f"-----{edge} RSA " + "PRIVATE KEY-----" for edge in ("BEGIN", "END"))


@pytest.mark.parametrize("joint", ["\n", "\r\n", "\\n", "\n    ", "\n-", "\n  12\t"])
@pytest.mark.parametrize(
    "lines",
    [[BEGIN, *KEY_LINES, "Ab==", END], [BEGIN, *KEY_LINES], [*KEY_LINES, END]],
    ids=["whole", "no end", "no start"],
)
def test_a_private_key_goes_even_when_cut_short(lines, joint):
    assert redact(f"before\n{joint.join(lines)}\nafter") == f"before\n{MARK}\nafter"


@pytest.mark.parametrize(
    "text",
    [
        f"commit {DIGEST}",
        "if not password:\n    raise_401_or_403()",
        "Files that mention the password:\nsrc/auth/oauth2.py",
        "./src/token:\nERC20Token.sol",
        "const password =\n  process.env.DB_PASS2;",
        "db.password=\ns3.bucket2=",
        "for each token:\n    return",
        "API_KEY=\nS3_V2_EU_1=\nDB_PASSWORD=\nREGION=eu-w1-a2",
        f"cache key:\n  {DIGEST}",
        f"Password:\n{DIGEST[:12]} Fix the parser",
        "secret:\n  secretName: tls-v2-eu1",
        f'{{"id": "{UUID}", "key": "{UUID}", "next_page_token": "{TOKEN}"}}',
        f"CACHE_KEY={DIGEST} SECRET_ID={UUID} key={DIGEST}",
        f"image@sha256:{noise(64, HEX)}",
        "git checkout sk-learn-upgrade-for-the-pipeline && cat task-runner-configuration-2024.md",
        "password = get_password(user)",
        "    self.password = password",
        "connect(password=db_password, token=args.token)",
        "api_key = os.environ['SERVICE_API_KEY']",
        'API_KEY=os.getenv("API_KEY")',
        "apiKey: options.apiKey,",
        "accessToken: oauth2Client.credentials",
        "interface Login { password: string; token?: string }",
        "def login(password: str, token: Optional[str] = None):",
        "if password == other_value:",
        "max_tokens=4096, eos_token='<|endoftext|>', token: 'identifier'",
        "API_KEY=${API_KEY} TOKEN=$TOKEN SECRET=$(vault read x) PASSWORD=<password>",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "SERVICE_API_KEY=your-api-key-here",
        'api_key="sk-..." password="********"',
        '{"password": "Enter your password", "api_key_env": "SERVICE_API_KEY"}',
        'REFRESH_TOKEN = "refresh_token"',
        "PWD=/Users/bo/work/app2 PRIVATE_KEY=/etc/keys/id_ed25519",
        "Authorization: Bearer $TOKEN",
        "postgres://app:${PASSWORD}@db/app https://example.test:8443/a@b git@git.test:a/b.git",
        "The password is incorrect. Pass --token to log in. The token 4096 comes next.",
        "http://localhost:3000/assets/logo@2x.png http://localhost:PORT/users/@me file://C:/Users/bo@corp",
        '{"password": "Must have 8 characters"}',
        "--- PASS: TestParse2Files (0.00s)",
        "mkdir -p build/x86 && mysql -u root -p shop",
        f'if line.startswith("{BEGIN}"):',
    ],
)
def test_hashes_ids_and_ordinary_code_stay(text):
    assert redact(text) is text


fragments = st.sampled_from(
    [*KEYS.values(), TOKEN, PASSWORD, BEGIN, END, KEY_LINES[0], MARK, *"\"'`\\\n :=@&,é密\ud83d"]
    + [filled(template, PASSWORD) for template in ASSIGNMENTS]
    + [template.partition("@")[0] for template in ASSIGNMENTS]
)
texts = st.lists(fragments, max_size=8).map("".join)


@given(texts)
def test_redacting_twice_changes_nothing_more(text):
    once = redact(text)
    assert redact(once) == once


@given(st.dictionaries(st.sampled_from(["password", "command", "value", "name"]), texts | st.lists(texts)))
def test_arguments_stay_valid_json(arguments):
    session = Session((Message("assistant", (ToolCall("1", "run", json.dumps(arguments)),)),))
    (redacted,) = redact_session(session).messages[0].calls
    assert json.loads(redacted.arguments.encode()).keys() == arguments.keys()


def test_structure_speaks_for_a_value():
    def request(secret):
        return {
            "argv": ["deploy", "--password", secret],
            "env": [{"name": "DB_PASSWORD", "value": secret}],
            "headers": {"Authorization": f"Bearer {secret}"},
            "pairs": [["Authorization", f"Bearer {secret}"]],
            "client_secret": {"value": secret},
            "retries": 3,
        }

    assert redact_value(request("hunter" + "22")) == request(MARK)


def test_lists_and_numbers_under_a_secrets_name_go():
    assert redact_value({"api_keys": [TOKEN], "passcode": 482913}) == {"api_keys": [MARK], "passcode": MARK}
    harmless = {"secrets": ["db-login"], "password": ["is too short"], "tokens": 482913, "keys": [UUID]}
    assert redact_value(harmless) is harmless


def test_a_secret_recognised_once_goes_everywhere():
    chat = [
        user(f"Try {TOKEN} there."),
        *call("cat", f"API_KEY={TOKEN}"),
        *call("sh", "ok", cmd=f"x {TOKEN}"),
    ]
    assert TOKEN.encode() not in encode(redact_session(formats.read(chat)))


def test_every_kind_of_part_is_covered():
    key = KEYS["github"]
    parts = (
        Text(key),
        Reasoning(key, signature="signed"),
        Media("document", url=f"https://files.test/a?token={key}", texts=(key,)),
        Opaque("anthropic", "server_tool_use", {"input": [key]}),
        ToolResult("1", (Text(key), Json(json.dumps({key: key}))), user_words=key),
    )
    message = Message("user", parts)
    stored = encode(redact_session(Session((message,), earlier=(message,))))
    assert key.encode() not in stored
    assert b"signed" not in stored


def test_only_messages_with_secrets_are_replaced():
    session = formats.read([user("Hello."), assistant(KEYS["openai"])])
    redacted = redact_session(session)
    assert redacted.messages[0] is session.messages[0]
    assert redact_session(redacted) is redacted
    assert formats.write(redacted, "openai")["messages"][1]["content"] == MARK


def test_the_deepest_nesting_allowed_is_walked():
    value = KEYS["aws"]
    for _ in range(200):
        value = {"inner": value}
    assert MARK in json.dumps(redact_value(value))
