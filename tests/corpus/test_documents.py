"""A word that one part of a text file repeats is not published, however few files there are."""

import numpy as np
import pytest

from lexloom.operations.checks import find_corpus
from lexloom.operations.extending import extend
from lexloom.runtime.runner import running
from lexloom.settings import check_resources, check_settings
from lexloom.tasks.preparing import prepare_corpus

from support.corpora import TOPIC_OF, save, save_records, sentences, write_corpus

SECRET = "hunter2zebra"


def ticket(lines, every=1):
    return [f"{line} {SECRET}" if at % every == 0 else line for at, line in enumerate(sentences(lines, 99))]


@pytest.fixture
def prepare(tmp_path):
    def prepared(corpus, changes=None):
        settings, work = check_settings(changes), tmp_path / "work"
        with running(work, check_resources(changes)):
            found = prepare_corpus(find_corpus(corpus, tmp_path / "store", work, settings), settings)
            prepared.unit, prepared.withheld = found.document_unit, found.vocabulary.facts.too_few_documents
            prepared.stretches = [np.load(each.path) for each in found.stretch_lengths]
            return set(found.read_vocabulary()["word"])

    return prepared


def test_a_ticket_among_a_few_files_counts_once(tmp_path, prepare):
    corpus = write_corpus(tmp_path / "in")
    save(corpus / "ticket.txt", "\n\n".join(ticket(100, every=10)))
    assert SECRET not in (words := prepare(corpus)) and words >= set(TOPIC_OF)
    assert (prepare.withheld, prepare.unit) == (1, "stretch")
    assert SECRET in prepare(corpus, {"vocabulary.min_documents": 1})
    save(corpus / "another.txt", f"Please reset {SECRET} for me")
    assert SECRET in prepare(corpus)


@pytest.mark.parametrize("place", range(0, 600, 60))
def test_so_does_a_ticket_anywhere_in_the_only_file(tmp_path, prepare, place):
    lines = sentences(600)
    file = save(tmp_path / "all.txt", "\n".join([*lines[:place], *ticket(100, every=10), *lines[place:]]))
    assert prepare(file) == {*TOPIC_OF, "the", "of", "and"}


def test_a_word_from_distant_parts_of_the_only_file_is_published(tmp_path, prepare):
    file = save(tmp_path / "all.txt", "\n".join([*ticket(5), *sentences(200), f"Please reset {SECRET} for me"]))
    assert SECRET in prepare(file)


def test_in_a_larger_corpus_a_long_chat_counts_once(tmp_path, prepare):
    corpus = write_corpus(tmp_path / "in", lines=2500)
    save(corpus / "chat.txt", "\n".join(ticket(500, every=50)))
    assert SECRET not in (words := prepare(corpus)) and words >= set(TOPIC_OF)


def test_a_long_paragraph_still_counts_once(tmp_path, prepare):
    corpus = write_corpus(tmp_path / "in")
    save(corpus / "ticket.txt", " ".join(ticket(300, every=30)))
    assert SECRET not in prepare(corpus)


def test_a_file_that_is_too_long_to_be_one_document_has_the_same_rule(tmp_path, prepare):
    corpus = write_corpus(tmp_path / "in", files=20, lines=5)
    save(corpus / "all.txt", "\n".join([*sentences(10_000, 50), *ticket(6)]))
    assert SECRET not in prepare(corpus) and prepare.unit == "file"


def test_the_edge_of_a_shard_does_not_make_two_of_a_ticket(tmp_path, prepare):
    before = sentences(400)
    file = save(tmp_path / "all.txt", "\n".join([*before, *ticket(20), *sentences(300, 1)]))
    settings = {"corpus.shard_size": len("".join(before)) + 1000}
    assert SECRET not in (words := prepare(file, settings)) and words >= set(TOPIC_OF)
    assert len(prepare.stretches) == 2


@pytest.mark.parametrize("place", range(0, 40, 8))
def test_nor_does_any_place_in_one_of_a_few_books(tmp_path, prepare, place):
    lines = sentences(600)
    books = [" ".join([*lines[:place], *ticket(10), *lines[place:]]), " ".join(sentences(600, 1))]
    assert SECRET not in prepare(save_records(tmp_path / "books.jsonl", books)) and prepare.unit == "passage"


def test_an_extension_counts_the_new_words_that_it_withholds(trained):
    file = save(trained.root / "ticket.txt", "\n".join(ticket(50)))
    summary, added = extend("model", file, "wider", 1, trained.store, trained.work, {})
    assert added == 0 and summary.warnings[-1].endswith("(vocabulary.min_documents): 1.")


def test_phrases_are_counted_in_records_and_in_long_stretches_of_a_file(tmp_path, prepare):
    def lines(count, length):
        return [" ".join(f"w{line}x{at}" for at in range(length)) for line in range(count)]

    prepare(save_records(tmp_path / "a.jsonl", lines(30, 10)))
    assert (prepare.stretches[0].tolist(), prepare.unit) == ([10] * 30, "record")
    prepare(save(tmp_path / "a.txt", "\n\n".join(lines(65, 100))))
    assert prepare.stretches[0].tolist() == [2000, 2000, 2500]
