import random

import polars as pl
import pytest

from support.corpora import save_records, sentences

ARTICLES = [" ".join(sentences(12, seed)) for seed in range(30)]


def removed(tokenize):
    return pl.read_parquet(tokenize.summary.removed_path)["id", "reason", "kept_id"].rows()


def chinese_article(seed):
    rng = random.Random(seed)
    return "。".join("".join(rng.choices("山水天地人日月木火土金石田心手口中大小", k=20)) for _ in range(12))


@pytest.mark.parametrize("article", [ARTICLES[0], chinese_article(0)])
def test_the_longest_copy_is_kept_and_each_removal_explained(tmp_path, tokenize, article):
    texts = [article, "", article + " 1", article.upper(), ARTICLES[1], chinese_article(1), "ok", "OK", "ok!", "no"]
    tokenize(save_records(tmp_path / "a.jsonl", texts), {"corpus.shard_size": 1})
    assert removed(tokenize) == [
        ("d0", "near_duplicate", "d2"),
        ("d1", "empty", None),
        ("d3", "duplicate", "d2"),
        ("d6", "near_duplicate", "d8"),
        ("d7", "duplicate", "d8"),
    ]
    assert (tokenize.summary.documents.read, tokenize.summary.documents.kept) == (10, 5)


@pytest.mark.parametrize("threshold", [0.5, 0.8, 0.95])
def test_near_duplicates_are_those_of_exact_jaccard(tmp_path, tokenize, threshold):
    def shingles(text):
        words = text.lower().replace(".", "").split()
        return {tuple(words[at : at + 5]) for at in range(len(words) - 4)}

    cuts = [" ".join(text.split()[: -1 - 4 * number]) for number, text in enumerate(ARTICLES)]
    similar = [len(shingles(cut)) / len(shingles(text)) >= threshold for cut, text in zip(cuts, ARTICLES, strict=True)]
    tokenize(save_records(tmp_path / "a.jsonl", cuts + ARTICLES), {"dedup.threshold": threshold})
    assert 0 < sum(similar) < 30
    assert removed(tokenize) == [(f"d{n}", "near_duplicate", f"d{n + 30}") for n in range(30) if similar[n]]


def test_product_titles_that_differ_in_one_word_all_survive(tmp_path, tokenize):
    english = "Acme Ultra wireless noise cancelling over-ear headphones with microphone, forty hour battery, " * 3
    chinese = "新款夏季男士纯棉短袖圆领宽松休闲百搭潮流上衣学生情侣装官方旗舰店正品包邮"
    titles = [english + ending for ending in ("Black", "White", "3.5 mm", "3/5 mm", "C++", "C#", "XL", "XXL")]
    titles += [chinese + ending for ending in ("黑色", "白色", "175码", "180码")]
    assert len(tokenize(save_records(tmp_path / "a.jsonl", titles))) == len(titles)


def test_a_dirty_crawl_gives_the_clean_copys_tokens(tmp_path, tokenize):
    bodies = ARTICLES + sentences(10, seed=99)  # the short ones are mostly boilerplate
    header, footer = " ".join(sentences(20, seed=100)), "Share this page"
    pages = [f"{header}\n{body}\n{footer}" for body in bodies]
    mirrors = [f"{header}\n{ARTICLES[0][: -9 - number]}\n{footer}" for number in range(8)]
    clean = tokenize(save_records(tmp_path / "clean.jsonl", bodies))
    assert (
        tokenize(save_records(tmp_path / "crawl.jsonl", [*pages, *mirrors, *pages[:5], header, ARTICLES[3]])) == clean
    )
    templates = pl.read_parquet(tokenize.summary.removed_path.replace("removed.parquet", "templates.parquet"))
    assert sorted(templates["text"]) == sorted([header.lower(), footer.lower()])


def test_an_articles_many_copies_do_not_make_it_a_template(tmp_path, tokenize):
    copies = [f"{ARTICLES[0]}\n{ARTICLES[1]}\nMirror {number}" for number in range(20)]
    assert len(tokenize(save_records(tmp_path / "a.jsonl", copies))) == 3


def test_deduplication_can_be_turned_off(tmp_path, tokenize):
    file = save_records(tmp_path / "a.jsonl", [ARTICLES[0]] * 6)
    assert len(tokenize(file, {"dedup": {"exact": False, "near": False, "templates": False}})) == 6


@pytest.mark.parametrize("seed", range(4))
def test_sharding_names_and_threads_make_no_difference(tmp_path, tokenize, seed):
    rng = random.Random(seed)
    texts = [
        f"{rng.choice(ARTICLES)[: rng.choice([30, 900, 950, None])]}\nFooter {rng.randrange(9)}" for _ in range(90)
    ]
    expected = sorted(tokenize(save_records(tmp_path / "whole.jsonl", texts), {"threads": 1}))
    rng.shuffle(texts)
    for start in range(0, 90, 18):
        save_records(tmp_path / f"parts/{rng.random()}.jsonl", texts[start : start + 18])
    assert sorted(tokenize(tmp_path / "parts", {"threads": 3, "corpus.shard_size": rng.randint(500, 9000)})) == expected
