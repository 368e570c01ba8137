"""Documents that are plainly no prose."""

import base64
import random
import string

import polars as pl
import pytest

from lexloom.errors import InputError

from support.corpora import save, save_records, sentences

ENGLISH = (
    "The ferry leaves the harbour before sunrise, when the fishermen are already sorting their nets along the quay. "
    "Passengers gather behind the wheelhouse with flasks of coffee, and watch the lighthouse shrink until nothing "
    "remains but water. Halfway across, the captain usually points out a colony of seals resting on a sandbank."
)
CHINESE = "渡轮在日出之前离开港口，渔民们已经在码头上整理渔网。乘客们端着咖啡，看着灯塔慢慢变小，直到只剩下海水。"
LOG = "2024-03-11 10:22:31,004 ERROR [pool-3] connection refused after 3000 ms"
rng = random.Random(0)
JUNK = [
    ("log", LOG),
    ("log", '10.1.2.3 - - [11/Mar/2024:10:22:31 +0000] "GET /cart/17 HTTP/1.1" 200 5120'),
    ("log", "Mar 11 10:22:31 web2 sshd[4121]: session opened\nMar 11 10:22:39 web2 cron[88]: 任务完成"),
    ("log", "\n".join([f"{LOG} while it was waiting for the pool"] * 3)),
    ("log", "\n".join(["Starting the server in the background", *[LOG] * 400])),
    ("encoded", base64.encodebytes(rng.randbytes(400)).decode()),
    ("encoded", base64.b64encode(b"Customizing pages view in Sharepoint").decode()),
    ("encoded", ENGLISH.encode().hex()),
    ("encoded", rng.randbytes(60).hex(" ")),
    ("mojibake", CHINESE.encode().decode("cp1252", "replace")),
    ("mojibake", CHINESE.encode().decode("gbk", "replace")),
    ("mojibake", CHINESE.encode("gbk").decode("utf-8", "replace")),
    ("mojibake", ENGLISH.encode().decode("utf-16-le", "replace")),
    ("symbols", "".join(rng.choices(string.punctuation + " ", k=200))),
    ("repetition", "click here to win " * 40),
    ("repetition", "Why is this the best shop in town?\n" * 40),
    ("repetition", "非常好用，" * 60),
    ("scrambled", " ".join("".join(rng.sample(word, len(word))) for word in (ENGLISH.split() * 2))),
]
HONEST = [
    ENGLISH,
    CHINESE,
    "Why?",
    "好好好好好",
    "Great!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!! 👍👍👍👍👍👍",
    "Dell XPS13 9310 i7-1185G7 16GB/512GB 13.4in FHD+ (2021) P/N 4X7K2-B09 w/ 65W USB-C",
    f"Since Monday the export fails with this:\n{LOG}\n{LOG}\nWhat should I do?",
    f"{LOG} is all that it says when I save a report. It worked last week, and I have changed nothing since then, "
    "so could somebody please have a look at our account before the end of the month?",
    f"{LOG} 请问这是怎么回事",
    f"{LOG} any ideas?",
    "Why does for (i = 0; i < n; i++) { a[i] += b[i]; } crash?",
    "2024-03-11 10:22:31 Ann: my card shows an error again",
    "Commit 9fceb02d0ae598e95dc970b74767f19372d61af8 broke the build",
    "Çocuğun küçük köpeği öğleden önce göçtü.",
    "Người dân ở đây đều được hưởng những điều kiện tốt nhất để phát triển.",
    "Паром выходит из гавани до восхода солнца, когда рыбаки уже разбирают сети.",
    "フェリーは日の出前に港を出発し、漁師たちは既に網を整理しています。",
    *sentences(300),
]


@pytest.mark.parametrize(("reason", "text"), JUNK, ids=[reason for reason, _ in JUNK])
def test_junk_is_counted_and_listed(tmp_path, tokenize, reason, text):
    assert len(tokenize(save_records(tmp_path / "a.jsonl", [ENGLISH, text]))) == 1
    assert tokenize.summary.documents.removed == {reason: 1}
    [row] = pl.read_parquet(tokenize.summary.removed_path).to_dicts()
    assert (row["file"], row["line"], row["id"], row["reason"]) == ("a.jsonl", 2, "d1", reason)
    assert 0 < len(row["text"]) <= 300


def test_honest_documents_stay(tmp_path, tokenize):
    tokenize(save_records(tmp_path / "a.jsonl", HONEST))
    assert pl.read_parquet(tokenize.summary.removed_path)["text"].to_list() == []


QUOTED = {
    "log": "\n".join(f"2024-03-11 10:22:{at:02},004 ERROR [pool-{at}] refused after {at}00 ms" for at in range(60)),
    "java": "java.lang.StackOverflowError\n" + "\tat com.shop.cart.Tree.walk(Tree.java:41)\n" * 80,
    "python": "Traceback (most recent call last):\n" + '  File "tree.py", line 9, in walk\n    walk(node)\n' * 80,
    "code": "\n".join(f"m[{at}]=(a[{at}]<<{at % 7})|(b[i]&{at * 3})^(c[j]>>{at % 5});" for at in range(40)),
    "dump": "\n".join(rng.randbytes(16).hex(" ") for _ in range(60)),
    "key": base64.encodebytes(rng.randbytes(1500)).decode(),
}


@pytest.mark.parametrize("quoted", QUOTED.values(), ids=QUOTED)
def test_a_ticket_stays_though_what_it_quotes_would_not(tmp_path, tokenize, quoted):
    tickets = [
        f"The export fails with this error:\n{quoted}",
        f"{quoted}\nWhat does it mean?",
        f"Export broken\n\n{quoted}",
        f"导出报表的时候出错了：\n{quoted}",
        " ".join(f"{quoted} and I cannot save anything".split()),
    ]
    tokenize(save_records(tmp_path / "a.jsonl", [quoted, *tickets]), {"dedup.near": False, "dedup.templates": False})
    assert pl.read_parquet(tokenize.summary.removed_path)["line"].to_list() == [1]


def test_a_long_document_is_not_removed_for_its_middle(tmp_path, tokenize):
    parts = [" ".join(sentences(20, 1)), rng.randbytes(600).hex(), " ".join(sentences(20, 2))]
    tokenize(save_records(tmp_path / "a.jsonl", ["\n".join(parts)]))
    assert tokenize.summary.documents.removed == {}


@pytest.mark.parametrize("changes", [{"corpus.filter_junk": False}, {"text.pretokenized": True}])
def test_the_filter_can_be_off(tmp_path, tokenize, changes):
    corpus = save_records(tmp_path / "a.jsonl", [ENGLISH, LOG])
    assert [len(tokenize(corpus)), len(tokenize(corpus, changes))] == [1, 2]


def test_a_corpus_of_junk_alone_names_the_setting(tmp_path, tokenize):
    with pytest.raises(InputError, match=r"no prose \(log\).*corpus.filter_junk=false"):
        tokenize(save(tmp_path / "a.txt", LOG))
