"""What is masked and what stays. Keys are made from parts, so that no scanner takes them for a leak."""

import base64
import random
import string

import polars as pl
import pytest
from stdnum import ean, luhn

from lexloom.corpus.privacy import PLACEHOLDERS, mask_patterns, mask_private, may_be_private
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.settings.sections import TextSettings

DASHES = "-‒–—―−"


def mask(text):
    return mask_private(pl.Series([text])).item()


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def card(start):
    return start + luhn.calc_check_digit(start)


def barcode(start):
    return start + ean.calc_check_digit(start)


def pem(edge, kind="RSA "):
    return f"-----{edge} {kind}PRIVATE" + " KEY-----"


def login(scheme, user, password, rest):
    return f"{scheme}{user}:{password}@{rest}"


BASE32, HEX = string.ascii_uppercase + "234567", "0123456789abcdef"
JWT = ".".join([encoded('{"alg":"HS256"}'), encoded('{"sub":"12345"}'), noise(20) + "-_" + noise(21)])
LINES = [noise(61) + "+/7", "3/" + noise(62), noise(10) + "=="]
SECRETS = {
    "<url>": [
        login("postgres://", "user", "p@ss!w0rd", "host/db"),
        login("redis://", "", "pw", "host"),
        login("mongodb+srv://", "jo", "a/b?c#d", "cluster0.example.net/db?retryWrites=true"),
        login("https://", "jo", 'a^b"c<d>{e}`f', "example.com/x"),
        login("amqp://", "jo@example.com", "密码123", "10.0.0.1:5672"),
        login("ftp://", "jo", "pw", "[2001:db8::1]/x"),
        *[login("", user, "hunter2", "host") for user in ["user", "admin", "mail"]],
        login("", "user", "@bc123", "host"),
        login("https://", "jo", "p^w", "例子.com/x"),
        login("", "admin", "hun!ter,2", "db.example.com:5432/sales"),
        login("", "root", "pw", "tcp(127.0.0.1:3306)/db"),
        "jdbc:sqlserver://host:1433;user=sa;password=" + "p^ss{w}0rd",
        "jdbc:oracle:thin:scott/tiger@host:1521:orcl",
        "ssh://git@example.com/team/repo.git",
        "s3://bucket/key",
        "file:///C:\\Users\\jo",
        "example.com?token=abc",
        "example.com?8f3a9c1d",
        "example.museum/a?b=c",
        "/reset?key=abc",
        "host:8080/x?a=b",
        "localhost:3000/users/jo",
        "10.0.0.1/admin?ids[]=7&debug",
        "example.xyz?name=张三&code=a^b|c<d>e",
        "https://example.com/?name=Jo的帐号名字很长&code=abc密码def",
        "https://example.com/a?名字=张三&b=1",
        "example.com/reset?email=jo@example.com&code=abc",
        "example.com/u/jo@example.com/orders",
        "example.net/users/jo",
        "EXAMPLE.COM/X",
        "forums.asp.net/t/123",
        "asp.net/reset?code=abc",
    ],
    "<ip>": [
        *["192.168.1.20", "8.8.8.8:53", "10.0.0.0/8", "192.168.001.020", "2001:db8::1", "2001:db8::/32", "::1"],
        *["2001:0DB8:85A3:0000:0000:8A2E:0370:7334", "[2001:db8::1]:443", "fe80::1%eth0", "::ffff:192.0.2.1"],
        *["00:1A:2B:3C:4D:5E", "00-1a-2b-3c-4d-5e", "001a.2b3c.4d5e"],
        *["ip-10-0-3-77", "ip-10-0-3-77.ec2.internal", "ip-172-31-0-9.eu-west-1.compute.internal:8080"],
        "ec2-54-1-2-3.compute-1.amazonaws.com",
    ],
    "<key>": [
        *[prefix + noise(16, BASE32) for prefix in ["AKIA", "ASIA"]],
        f"AKIA{noise(16, BASE32)} {noise(19)}/{noise(20)}",
        *[prefix + noise(36) for prefix in ["ghp_", "gho_", "npm_", "sk-", "GOCSPX-", "whsec_", "hvs.", "AKID"]],
        *[prefix + noise(24) for prefix in ["sk_live_", "rk_test_", "glpat-", "LTAI", "xoxb-1234567890-1234567890-"]],
        *[f"{prefix}{noise(9)}_-{noise(60)}" for prefix in ["sk-proj-", "sk-ant-api03-", "pypi-AgEI", "ya29."]],
        *[prefix + noise(32, HEX) for prefix in ["SK", "dapi", "shpat_"]],
        f"glpat-{noise(27)}.{noise(9)}",
        f"github_pat_{noise(22)}_{noise(59)}",
        f"AIza{noise(17)}-{noise(17)}",
        f"hf_{noise(34, string.ascii_letters)}",
        f"SG.{noise(22)}.{noise(43)}",
        JWT,
        " ".join([pem("BEGIN"), *LINES, pem("END")]),
        "\\n".join([pem("BEGIN", ""), *LINES, pem("END", "")]),
        " ".join([pem("BEGIN"), "Proc-Type: 4,ENCRYPTED DEK-Info: AES-128-CBC,0A1B", *LINES, pem("END")]),
        " ".join([pem("BEGIN", "OPENSSH "), *LINES[:2]]),
    ],
    "<card>": [
        *[gap.join(["2223", "0031", "2200", "3222"]) for gap in ["", " ", ".", " - ", *DASHES]],
        *[gap.join(["3782", "822463", "10005"]) for gap in ["", " ", ".", *DASHES]],
        *["3056 930902 5904", "6212 3456 7890 1234 567", "8600 1234 5678 9012", "41111111 11111111"],
        "622202 " + card("622202123456789012")[6:],
        *["4222222222222", card("12345678901234"), card("220012345678901")],
        # Each of these has a typing slip, or is nothing recognisable.
        *["4111 1111 1111 1112", "2223 0031 2200 3223", "7111 1111 1111 1111", "4111111111111112"],
        "4242 4242 4242 4241",
        *["4111 1111 1111 111", "4111 111 1111 1111", "4111 1111 1111 11111", "411 1111 1111 1111"],
        *["9780306406158", "12345678901234567890123"],
    ],
    "<phone>": [
        *[dash.join(groups) for dash in DASHES for groups in [["415", "555", "0132"], ["138", "1234", "5678"]]],
        *["+44–20–7946–0958", "010—12345678", "(415) 555–0132"],
        # These pass as barcodes by chance.
        *[barcode(start) for start in ["861381234567", "44791112345", "91987654321", "07552345678"]],
        "+" + barcode("491511234567"),
    ],
    "<id>": ["078–05–1120", "110105–19491231–002X", "DE89 3704 0044 0532 0130 00", "DE89-3704-0044-0532-0130-00"],
}
ORDINARY = [
    *["zip-1-2-3-4", "ip-10-0-3", "ip-300-1-2-3", "ec2-user", "mkdir -pv logs", "mysql -u root -p sales"],
    *["mysql --port 3306", "mysql is down so run find -print", "day pass: 25.00", "boarding pass: please print it"],
    *["second pass: 1080p", "ski pass: 3-day", "bypass: route66", "pw: see above"],
    *["ASP.NET/C#", "VB.NET/C#", "asp.net/ajax", "C#.NET/SQL", "socket.io/node", "C#/ASP.NET/IIS", "Delphi.NET/C#"],
    *["amazon.com", "node.js/express", "and/or", "Tried amazon.com?It works", "16:9@60Hz", "RT:@jo", "@Tom:你好@jerry"],
    *["std::vector", "a::b", "dead::beef", "x[::1]", "x[1::2]", "12:30:45", "24-11-15-12-30-45", "1.2.3", "v1.2.3.4"],
    *["version 10.0.0.1", "EC 3.4.21.5", "1.3.6.1.4.1", "300.1.2.3", "10.250.000.000", "10.0.19041.1"],
    *["sk-ii", "sk-learn", "sk-learn-compatible-estimators", "asia", "asiapacificeconomics", "bearer bonds", "xoxo"],
    *["hf_hub_download", "npm_config_registry", "bearer certificates", "Basic JavaScript", "basic understanding"],
    *["password: please reset it", "the password is wrong", "token == other", "the secret: patience", "密码:忘记了"],
    *["9780306406157", "978-0-306-40615-7", "978-0306406157", "978–4–06–292162–6", "ISBN 0306406152"],
    *["4006381333931", "6901234567892", "036000291452", "885909950805", "10614141000415", "00012345678905"],
    *["1704067200123", "1704067200123456", "20240105123045", "1000000000000", "6" * 30, "0001 0010 0111 1101"],
    *["1914–1918 1939–1945", "1990–1995–2000–2005", "2345 2355 2360 2365", "1000 2000 3000 4000", "pp. 1021–1034"],
]
ASSIGNMENTS = [
    ("password={}", "swordfish"),
    ("DB_PASSWORD={}", "p@ss.word!^x"),
    ("Server=db;Pwd={}", "a;b"),
    ("AccountKey={}", noise(40) + "+/" + noise(44) + "=="),
    ("aws_secret_access_key = {}", noise(19) + "/" + noise(20)),
    ('"api_key": {}', '"correct horse"'),
    ("password: {}", "hunter2"),
    ("my password is {}", "hunter2"),
    ("密码是{}", "abc123"),
    ("密碼:{}", "abc123"),
    ("token={}", "张三abc"),
    ("DB_PASS={}", "swordfish"),
    ("mysql --password {}", "swordfish"),
    ("mysql -uroot -p{}", "S3cret99"),
    ("mysqldump sales -h db -u root -p{}", "swordfish"),
    ("mariadb -p{}", "'correct horse'"),
    ("pw: {}", "Hunter2"),
    ("db_pw={}", "swordfish"),
    ("pass: {}", "s3cretword"),
    ("curl -u {}", "jo:swordfish"),
    ("Bearer {}", noise(32)),
    ("Authorization: Basic {}", encoded("jo:pw")),
    ("Authorization: Bearer {}", JWT),
]


@pytest.mark.parametrize(("placeholder", "secret"), [(name, each) for name in SECRETS for each in SECRETS[name]])
def test_a_secret_becomes_one_placeholder(placeholder, secret):
    for form in ["{}", "Use {}, please.", "Use it ({}).", "联系{}谢谢"]:
        for text in [form.format(secret), form.format(secret.lower())]:
            assert mask(text) == form.format(placeholder)
            assert may_be_private(text)


@pytest.mark.parametrize("text", ORDINARY)
def test_what_only_resembles_a_secret_stays(text):
    for form in ["{}", "Use {}, please.", "使用{}谢谢"]:
        assert mask(form.format(text)) == form.format(text)
        assert mask(form.format(text).lower()) == form.format(text).lower()


@pytest.mark.parametrize(("form", "value"), ASSIGNMENTS)
def test_a_named_secret_loses_its_value(form, value):
    for around in ["Use {}, please.", "使用{}谢谢"]:
        text, expected = around.format(form.format(value)), around.format(form.format("<key>"))
        assert mask(text) == expected
        assert mask(text.lower()) == expected.lower()
        assert may_be_private(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mailto:jo@example.com Email:jo@example.com", "mailto:<email> Email:<email>"),
        ("Tel:13812345678,邮箱jo@example.com", "Tel:<phone>,邮箱<email>"),
        ("jo@example.com?subject=hi&code=abc", "<email><url>"),
        ("https://example.com/搜索?q=abc", "<url>搜索<url>"),
        ("IP10.0.0.1-10.0.0.9, addr:fe80::1: down", "IP<ip>-<ip>, addr:<ip>: down"),
        ("pw: Hunter2!", "pw: <key>!"),
        ("Password: swordfish", "Password: <key>"),
        (f"Basic {encoded('admin:hunter2')}", "Basic <key>"),
        (f"log\\nghp_{noise(36)}", "log\\n<key>"),
        (LINES[0], "<key>"),
        (noise(31) + "=", "<key>"),
        ("0a1b" * 16, "0a1b" * 16),
        ("Antidisestablishmentarianism", "Antidisestablishmentarianism"),
        (" ".join([*LINES, pem("END")]), "<key>"),
        (f"It starts with {pem('BEGIN')} and then goes on", "It starts with <key> and then goes on"),
        ("in 2024 4111 1111 1111 1111 12/25", "in <card> 12/25"),
        ("1.4111 1111 1111 1111 No4111 1111 1111 1111", "1.<card> No<card>"),
        ("ISBN 978-0-306-40615-7, 415-555-0132", "ISBN 978-0-306-40615-7, <phone>"),
        ("account number: 4006381333931 卡号1704067200123", "account number: <card> 卡号<card>"),
        (f"UPC {barcode('44791112345')}", f"UPC {barcode('44791112345')}"),
    ],
)
def test_the_text_around_a_secret(text, expected):
    assert mask(text) == expected


def test_no_check_digit_clears_a_card_or_a_mobile():
    numbers = [card(f"{start}{n:04}") for start in ["41234567", "361234567"] for n in range(200)]
    numbers += [f"{code}1381234{n:04}" for code in ["", "86", "0086"] for n in range(200)]
    assert sum(map(ean.is_valid, numbers)) > 40
    assert set(mask_private(pl.Series(numbers))) == {"<card>", "<phone>"}


def test_a_ticket_leaves_no_secret_among_its_tokens():
    text = f"From 203.0.113.7，密码：ａｂｃ１２３ and AKIA{noise(16, BASE32)} at {SECRETS['<url>'][0]}"
    assert " ".join(Tokenizer(TextSettings()).tokenize(text)) == "from <ip> 密码 <key> and <key> at <url>"


def test_the_users_patterns_leave_placeholders_whole():
    text = " ".join(PLACEHOLDERS)
    assert mask_patterns(pl.Series([f"{text} key"]), ["key", "ip"]).item() == f"{text} <private>"


def test_the_column_is_left_as_it_was():
    texts = pl.Series("text", ["plain", "10.0.0.1", None])
    assert mask_private(texts).to_list() == ["plain", "<ip>", None]
    assert texts[1] == "10.0.0.1"


@pytest.mark.parametrize(
    "text",
    [
        "How do I reset my password? It is a basic misunderstanding.",
        "Skateboarding in Asia: 3 of 4 bearer bonds rose 1.5% in 1990-1995, at 12:30.",
        "我忘记密码了,怎么办?",
    ],
)
def test_ordinary_sentences_need_no_masking(text):
    assert not may_be_private(text)


@pytest.fixture(scope="module")
def mixtures():
    """Secrets and their look-alikes, cut and run together."""
    rng = random.Random(0)
    wholes = [each for secrets in SECRETS.values() for each in secrets] + ORDINARY
    wholes += [form.format(value) for form, value in ASSIGNMENTS]

    def piece():
        whole = rng.choice(wholes)
        cut = rng.randrange(len(whole))
        return rng.choice([whole, whole, whole.upper(), whole[:cut], whole[cut:]]) + rng.choice(["", *"  .:/-=?@的"])

    return pl.Series([" ".join("".join(piece() for _ in range(rng.randint(1, 3))).split()) for _ in range(5000)])


def test_whatever_is_masked_may_be_private(mixtures):
    changed = mixtures.filter(mask_private(mixtures) != mixtures)
    assert len(changed) > 2000
    assert [text for text in changed if not may_be_private(text)] == []


def test_masking_is_idempotent_even_after_lower_casing(mixtures):
    once = mask_private(mixtures)
    for texts in [once, once.str.to_lowercase()]:
        assert texts.filter(mask_private(texts) != texts).to_list() == []


def test_a_row_is_masked_as_it_would_be_alone(mixtures):
    assert mask_private(mixtures[:300]).to_list() == [mask(text) for text in mixtures[:300]]
