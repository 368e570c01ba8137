"""What only one document says is not published."""

import json

import pytest

from lexloom.errors import InputError

from support.corpora import save, save_records, sentences
from support.projects import decoded

SECRET = "hunter2zebra"
TICKET = [f"{line} Try {SECRET} on staging" for line in sentences(6, 99)]
TEXTS = [" ".join(sentences(5, seed)) for seed in range(300)]


def records(folder):
    return save_records(folder / "a.jsonl", [*TEXTS, "\n\n".join(TICKET)])


def chats(folder):
    rows = [{"messages": [{"content": text} for text in chat]} for chat in [*([text] for text in TEXTS), TICKET]]
    return save(folder / "a.jsonl", "\n".join(map(json.dumps, rows)))


def files(folder):
    for number, text in enumerate([*TEXTS, "\n\n".join(TICKET)]):
        save(folder / f"{number}.txt", text)
    return folder


def long_ticket(folder):
    return save_records(folder / "a.jsonl", [*TEXTS, " ".join(sentences(100, 7)).join(TICKET)])


@pytest.mark.parametrize("corpus", [records, chats, files, long_ticket])
def test_one_documents_words_stay_out(project, corpus):
    columns = {"corpus.text_columns": "messages[].content"} if corpus is chats else {}
    summary = project.train(columns, corpus(project.root / "in"))
    assert summary.words_in_too_few_documents == 4 and "fruit" in project.load()
    assert SECRET.encode() not in decoded(project.store)


def test_no_shard_ends_inside_a_file_that_is_one_document(tmp_path, tokenize):
    for number in range(40):
        save(tmp_path / "in" / f"{number}.txt", "\n".join(sentences(3, number)))
    tokenize(tmp_path / "in", {"corpus.shard_size": 1})
    assert tokenize.stages["tokenize"].tasks == 40


def test_the_setting_and_the_keep_list_publish_it(project):
    corpus = records(project.root / "in")
    for setting in "vocabulary.min_documents", "vocabulary.min_count":
        assert SECRET in project.load(project.train({setting: 1}, corpus).path)
    project.train({"vocabulary.keep": ["staging"]}, corpus)
    assert "staging" in project.load() and SECRET not in project.load()


def test_a_few_long_documents_still_train_and_a_short_one_among_them_stays_private(project):
    books = [" ".join(f"{line} hero{book}" for line in sentences(600, book)) for book in range(2)]
    corpus = save_records(project.root / "books.jsonl", [*books, " ".join(TICKET)])
    project.train(None, corpus)
    assert {"hero0", "hero1"} <= set(project.load().words) and SECRET not in project.load()
    with pytest.raises(InputError, match=r"too few documents.*min_documents=1"):
        project.train({"vocabulary.min_documents": 4}, corpus)


def test_extend_obeys_it(trained):
    texts = [f"{line} newword" for line in sentences(6, 5)] + [" ".join(TICKET)]
    corpus = save_records(trained.root / "new.jsonl", texts)
    found = trained.json("extend", "model", corpus, "--name", "wider")
    assert (found["added"], trained.load("wider").words[-1]) == (1, "newword")
    assert found["corpus"]["columns"] == {"text": 1}
