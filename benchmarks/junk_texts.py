"""Honest documents from the data folder, and junk of many kinds. Each kind has several forms, which a seed chooses."""

import base64
import json
import random
import re
import string
from collections import Counter
from functools import cache
from itertools import chain, count

from harness import read_text

from lexloom.corpus.tokenizer import Tokenizer
from lexloom.settings.sections import TextSettings

ENGLISH = {
    "enwiki": "samples/enwiki.jsonl.xz",
    "reuters": "corpora/reuters/reuters21578.jsonl.zst",
    **{
        name: f"domain/{name}/corpus.jsonl.zst"
        for name in ("banking77", "stackoverflow", "ohsumed", "cranfield", "cisi")
    },
}
CHINESE = {
    "zhwiki": "corpora/zhwiki/part-0.txt.zst",
    **{name: f"domain/{name}/corpus.jsonl.zst" for name in ("shopping", "stard")},
    "hotels": "classification/chnsenticorp-hotel.csv.zst",
}
TOKENIZER = Tokenizer(TextSettings())
# The data has no third language, so these stand in for one, with the function words that it shares with English.
FUNCTION_WORDS = [
    "de la que el en y a los se del las un por con no una su para es al lo como más o pero sus le ha me si",
    "der die und in den von zu das mit sich des auf für ist im dem nicht ein eine als auch es an so was er hat aus",
    "de la le et les des en un du une que est pour qui dans a par plus pas au sur ne se on ce il sont",
]
FRAMES = {
    True: "buy cheap best online now free deal click here visit our shop today for the and with get your great offer"
    " top quality order amazing discount prices at win exclusive limited save on",
    False: "立即 购买 优惠 免费 点击 欢迎 咨询 最新 正品 的 和 特价 领取 限时 包邮 官方 推荐 专业"
    " 提供 就在 低价 快来 抢购",
}


@cache
def documents(data, name):
    """In their file's order, so that a delivery has other subjects than the text before it."""
    path = (ENGLISH | CHINESE)[name]
    text = read_text(data / path)
    if name == "zhwiki":
        return [found.strip() for found in re.findall(r"<doc .*?>\n(.*?)</doc>", text, re.S)][:9000]
    lines = text.strip().split("\n")
    if ".csv" in path:
        return [line[2:].strip('"') for line in lines[1:]]
    texts = [json.loads(line)["text"] for line in lines[:16_000]]
    if name == "enwiki":
        return [line for text in texts for line in text.split("\n") if line.strip()]
    return [text for text in texts if text.strip()][: 4000 if name in ("reuters", "ohsumed") else None]


def size_of(texts):
    return sum(len(text.encode()) for text in texts)


def take(texts, size):
    """The next of them, up to so many bytes."""
    taken = []
    for text in texts:
        taken.append(text)
        if (size := size - len(text.encode())) <= 0:
            break
    return taken


def mixed_up(items, rng):
    return rng.sample(list(items), len(items))


def spam(rng, texts, is_english):
    words = [word for words in TOKENIZER.tokenize_all(texts[:1500]) for word in words if word.isalpha()]
    fillers = rng.choice([words, sorted(set(words)), rng.sample(sorted(set(words)), rng.choice([30, 300]))])
    templates = []
    for _ in range(rng.choice([1, 3, 10])):
        fixed = rng.sample(FRAMES[is_english].split(), rng.randint(7, 14))
        templates.append(mixed_up(fixed + [None] * rng.randint(3, 7), rng))
    while True:
        yield (" " if is_english else "").join(word or rng.choice(fillers) for word in rng.choice(templates))


def logs(rng, texts, is_english):
    layout = rng.choice(
        [
            '{ip} - - [{n}/Mar/2024:{time} +0000] "GET /{a}/{id} HTTP/1.1" 200 {id} "-" "Mozilla/5.0"',
            "2024-03-{n} {time},{n} {level} [{a}-{n}] {message} in {id} ms",
            "Mar {n} {time} host{n} {a}[{id}]: {message} from {ip} port {id}",
            '{{"time": "2024-03-{n}T{time}Z", "level": "{level}", "msg": "{message}", "id": {id}}}',
            "{level} {a} request={id} took={n}ms status=200 {message}",
        ]
    )
    messages = (
        ["connection closed", "cache miss for key", "retrying the upload"] if is_english else ["连接超时", "请求完成"]
    )
    lines = rng.choice([1, 1, 12])

    def line():
        return layout.format(
            ip=".".join(str(rng.randint(1, 250)) for _ in range(4)),
            time=":".join(str(rng.randint(10, 23)) for _ in range(3)),
            level=rng.choice(["INFO", "WARN", "ERROR", "DEBUG"]),
            a=rng.choice(["api", "auth", "worker", "sshd", "db"]),
            message=rng.choice(messages),
            n=rng.randint(10, 28),
            id=rng.randint(100, 99_999),
        )

    while True:
        yield "\n".join(line() for _ in range(lines))


def encoded(rng, texts, is_english):
    encode = rng.choice([base64.b64encode, base64.encodebytes, base64.b16encode, lambda data: data.hex(" ").encode()])
    is_text = rng.random() < 0.5
    for text in texts:
        yield encode(text.encode()[:3000] if is_text else rng.randbytes(rng.randint(30, 600))).decode()


def mojibake(rng, texts, is_english):
    if is_english:  # ASCII survives most mistakes, but not these.
        written, read = rng.choice([("utf-8", "utf-16-le"), ("cp037", "latin-1"), ("utf-8", "utf-16-be")])
    else:
        written, read = rng.choice([("utf-8", "cp1252"), ("utf-8", "gbk"), ("gbk", "latin-1"), ("gbk", "utf-8")])
    return (text.encode(written, "ignore").decode(read, "replace") for text in texts)


def scrambled(rng, texts, is_english):
    unit = rng.choice([r"\w+", r"[^\n]+"])
    return (re.sub(unit, lambda found: "".join(mixed_up(found[0], rng)), text) for text in texts)


def symbols(rng, texts, is_english):
    alphabet = rng.choice(
        [string.punctuation + "  ", string.printable[:95], string.punctuation + string.digits + "§±→■ "]
    )
    return ("".join(rng.choices(alphabet, k=rng.randint(60, 400))) for _ in count())


def repetition(rng, texts, is_english):
    return ((text[: rng.randint(8, 60)] + " ") * rng.randint(20, 60) for text in texts)


def third_language(rng, texts, is_english):
    """Word for word, so that it keeps the order and frequencies of a real language."""
    lists, common = TOKENIZER.tokenize_all(texts), rng.choice(FUNCTION_WORDS).split()
    counts = Counter(word for words in lists for word in words if word.isalpha())
    syllables = [first + second for first in "bcdfglmnprstv" for second in ("a", "e", "i", "o", "en", "ar", "us")]
    made_up = ("".join(rng.choices(syllables, k=rng.randint(2, 4))) for _ in count())
    spelled = dict(zip((word for word, _ in counts.most_common()), chain(common, made_up), strict=False))
    return (" ".join(spelled.get(word, word) for word in words) for words in lists)


def shuffled(rng, texts, is_english):
    lists, gap = TOKENIZER.tokenize_all([line for text in texts for line in text.split("\n\n")]), " " * is_english
    if rng.random() < 0.5:
        return (gap.join(mixed_up(words, rng)) for words in lists)
    everything = iter(mixed_up([word for words in lists for word in words], rng))
    return (gap.join(next(everything) for _ in words) for words in lists)


KINDS = [spam, logs, encoded, mojibake, scrambled, symbols, repetition, third_language, shuffled]
NAMES = [kind.__name__ for kind in KINDS] + ["other_language"]


def junk_of(data, kind, source, texts, size, seed):
    """So many bytes of junk, made from honest `texts` of the corpus named `source`."""
    rng, is_english = random.Random(seed), source in ENGLISH
    if kind == "other_language":
        return take(documents(data, rng.choice(list(CHINESE if is_english else ENGLISH))), size)
    return take(KINDS[NAMES.index(kind)](rng, take(texts, 2 * size), is_english), size)
