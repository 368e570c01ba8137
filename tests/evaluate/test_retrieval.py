"""Retrieval sets, and the baselines beside a score."""

import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import ndcg_score

from lexloom.corpus.tokenizer import Tokenizer
from lexloom.errors import InputError
from lexloom.evaluate.baselines import score_baselines
from lexloom.evaluate.set_files import read_sets
from lexloom.evaluate.sets import Classification, Labelled, Retrieval
from lexloom.settings.sections import EvaluateSettings, TextSettings

from support.corpora import save, sentences


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


CORPUS = jsonl({"_id": "1", "title": "Wings", "text": "lift, drag"}, {"_id": 2, "title": "", "text": "热"})
QUERIES = jsonl({"_id": "a", "text": "what lifts?"}, {"_id": "b", "text": "heat"})
QRELS = "query-id\tcorpus-id\tscore\na\t1\t1\na\t2\t0\nb\t1\t1\nb\t2\t1\n"
BEIR = {"corpus.jsonl": CORPUS, "queries.jsonl": QUERIES, "qrels/test.tsv": QRELS}
WANTED = Retrieval("retrieval/air", ["Wings lift, drag", "热"], ["what lifts?", "heat"], [{0: 1}, {0: 1, 1: 1}], {})


@pytest.fixture
def read(tmp_path):
    def sets(changes):
        for name, content in (BEIR | changes).items():
            if content is not None:
                save(tmp_path / "air" / name, content)
        return read_sets(EvaluateSettings(retrieval=tmp_path / "air"))

    return sets


def listing(name, content):
    return {"qrels/test.tsv": None, "queries.jsonl": None, name: content}


@pytest.mark.parametrize(
    "changes",
    [
        {"README.md": "About", "qrels/train.tsv": "not read"},
        {"qrels/test.tsv": None, "qrels.txt": "a 0 1 1\r\nb 0 1 1\r\nb 0 2 1\r\n"},
        {"qrels/test.tsv": None, "qrels.csv": "\ufeffOur answers;\n;\nDoc ID;Query ID\n1.0;a\n1.0;b\n2.0;b\n"},
        {"qrels/test.tsv": QRELS.replace("\n", "\t\n")},
        {"corpus.jsonl": None, "collection.tsv.gz": "1\tWings lift, drag\n2\t热\n"},
        listing("queries.jsonl", jsonl({"text": "what lifts?", "relevant": 1}, {"text": "heat", "relevant": ["1", 2]})),
        listing("queries.csv", "query,relevant\nwhat lifts?,['1']\nheat,1; 2\n"),
    ],
)
def test_layouts_give_the_same_set(read, changes):
    assert read(changes) == [WANTED]


def test_each_split_is_a_set_and_what_is_left_out_is_counted(read):
    dev, test = read({"qrels/dev.tsv": "a\t1\t2\na\t9\t1\nb\t9\t1\nz\t1\t1\n", "corpus.jsonl": CORPUS * 2})
    assert test == replace(WANTED, name="retrieval/air/qrels/test", left_out={"repeated documents": 2})
    assert (dev.queries, dev.grades) == (["what lifts?"], [{0: 2}])
    assert dev.left_out == {
        "repeated documents": 2,
        "relevant ids that the corpus lacks": 2,
        "queries with no relevant document": 1,
        "queries with no text": 1,
    }


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"corpus.jsonl": None}, "no files of documents"),
        ({"corpus-2.jsonl": CORPUS}, "2 files of documents"),
        ({"qrels/test.tsv": None}, r"queries\.jsonl: it has no column or field 'relevant'"),
        ({"corpus.jsonl": CORPUS + jsonl({"_id": 1, "text": "other"})}, "line 3: an earlier row has the id '1'"),
        ({"qrels/test.tsv": QRELS + "b\t3\thigh\n"}, "line 6: 'high' is not a grade"),
        ({"qrels/test.tsv": QRELS + "b\t2\t0\n"}, "line 6: .* another grade"),
        ({"qrels/test.tsv": "1\ta\t1\n"}, "ids agree"),
        (listing("queries.csv", "text,relevant\nheat,[1\n"), "line 2: .* not a list of ids"),
    ],
)
def test_a_wrong_set_is_refused(read, changes, message):
    with pytest.raises(InputError, match=message):
        read(changes)


def test_the_score_is_scikit_learns_ndcg_and_a_query_with_no_vector_finds_nothing(published):
    model, documents, queries = published.load(), sentences(40, 1), sentences(12, 2)
    grades = np.random.default_rng(0).integers(3, size=(len(queries), len(documents)))
    graded = [{row: grade for row, grade in enumerate(each) if grade} for each in grades.tolist()]
    retrieval = Retrieval("set", documents, [*queries, "?"], [*graded, {0: 1}], {"repeated documents": 2})
    score = retrieval.score(model)["set"].score
    expected = ndcg_score(grades, model.encode(queries) @ model.encode(documents).T, k=10)
    assert score.value == pytest.approx(100 * expected * 12 / 13) and score.notes == ("repeated documents: 2 left out",)
    assert score_baselines([retrieval], model.tokenizer, model.encode)["set"]["base"] == score.value


def test_baselines_match_their_definitions():
    tokenizer, texts = Tokenizer(TextSettings()), sentences(120, 3)
    labels = [str(len(text) % 3) for text in texts]
    labelled = Classification(Labelled(texts[:60], labels[:60]), {"labels": Labelled(texts[60:], labels[60:])})
    counts = TfidfVectorizer(analyzer=tokenizer.tokenize, sublinear_tf=True).fit(texts[:60])
    classifier = LogisticRegression(alpha=0.1).fit(counts.transform(texts[:60]), labels[:60])
    # The shorter document comes first, and "snow" finds nothing, although its answer is the first document.
    documents, queries = ["heated air on wings", "Heating", "wings"], ["heats", "snow"] * 5
    retrieval = Retrieval("search", documents, queries, [{0: 1}] * 10, {})
    assert score_baselines([labelled, retrieval], tokenizer) == {
        "labels": {"TF-IDF": pytest.approx(100 * classifier.score(counts.transform(texts[60:]), labels[60:]))},
        "search": {"BM25": pytest.approx(50 / np.log2(3))},
    }
