"""A retrieval set's folder: its documents, its queries, and which documents answer which query."""

import ast
import json
import re
from collections import Counter
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import dropwhile
from typing import NamedTuple

from lexloom.corpus.readers.paths import plain_name
from lexloom.corpus.readers.stream import Unreadable
from lexloom.evaluate.set_tables import MAX_HEADINGS, SetFile, Table, number, read
from lexloom.evaluate.sets import Retrieval

# The usual names of columns, the likeliest first
_ID = "^_?id$"
_QUERY_ID, _DOCUMENT_ID = r"^(q|query|question|topic)[-_ ]?id$", r"^(corpus|doc|document|passage|d|p)[-_ ]?(id|no)$"
_TEXT = "^text$", "^(contents?|body|passage|abstract|query|question|文本|内容|问题)$"
_TITLE, _RELEVANT, _GRADE = "^(title|标题)$", "^relevant([-_ ]?(ids|docs))?$", "^(score|rel|relevance|grade|label)$"
_ANY_NAME = re.compile("|".join([_ID, _QUERY_ID, _DOCUMENT_ID, *_TEXT, _TITLE, _RELEVANT, _GRADE]))

Grades = dict[str, float]  # by document id


class Query(NamedTuple):
    text: str
    grades: Grades


def _has_a_name(cells: list[str]) -> bool:
    return any(_ANY_NAME.search(plain_name(cell)) for cell in cells)


def _is_heading(cells: list[str], body: Table) -> bool:
    """A row with empty cells is a title only if a header follows. It may otherwise be a document with no text."""
    below = dropwhile(lambda row: row is not cells, (row for _, row in body.rows[:MAX_HEADINGS]))
    is_title = not all(cells) and any(map(_has_a_name, below))
    return is_title or _has_a_name(cells)


def _column(table: Table, *patterns: str) -> list[str] | None:
    """Give the column that the earliest of the patterns names."""
    found = [at for pattern in patterns for at in table.named(pattern, range(len(table.names)))]
    return table.column(found[0]) if found else None


def _required(table: Table, name: str, *patterns: str) -> list[str]:
    if (column := _column(table, *patterns)) is None:
        raise Unreadable(None, f"it has no column or field {name!r}. Name one so")
    return column


def _table(file: SetFile, unnamed: Mapping[int, list[str]]) -> Table:
    """`unnamed` says what the columns of a file with no header are, by how many it has."""
    table = file.table(2, str.split, _is_heading)
    if not table.rows:
        raise Unreadable(None, "it has no rows")
    return table if table.names else Table(unnamed.get(len(table.rows[0][1]), []), table.rows)


def _id(cell: object) -> str:
    """A spreadsheet or a data frame may have saved the id 12 as 12.0."""
    return re.sub(r"^(\d+)\.0$", r"\1", str(cell).strip())


def _texts_by_id(own_id: str, file: SetFile) -> tuple[dict[str, str], int]:
    """Give each id's title and text, and how many rows only repeat an earlier one."""
    table = _table(file, {2: ["id", "text"]})
    ids, texts = _required(table, "id", _ID, own_id), _required(table, "text", *_TEXT)
    titles = _column(table, _TITLE) or [""] * len(texts)
    found: dict[str, str] = {}
    for (line, _), name, title, text in zip(table.rows, map(_id, ids), titles, texts, strict=True):
        if not name:
            raise Unreadable(line, "this row has no id")
        whole = f"{title.strip()} {text.strip()}".strip()
        if found.setdefault(name, whole) != whole:
            raise Unreadable(line, f"an earlier row has the id {name[:30]!r} and another text. Give each its own id")
    return found, len(texts) - len(found)


def _grade(line: int, cell: str) -> float:
    if (grade := number(cell)) is None:
        raise Unreadable(line, f"{cell[:30]!r} is not a grade of relevance, such as 0, 1 or 2")
    return grade


def _listed(line: int, cell: str, documents: Container[str]) -> Grades:
    """Read one id, a list of ids as JSON or Python writes it, ids between separators, or a mapping to grades."""
    if _id(cell) in documents:
        return {_id(cell): 1}
    if not cell.startswith(("[", "{")):
        names = re.split("[,;|，；、]" if re.search("[,;|，；、]", cell) else r"\s", cell)
        return {_id(name): 1 for name in names if name.strip()}
    for parse in json.loads, ast.literal_eval:
        with suppress(ValueError, SyntaxError, TypeError):
            listed = parse(cell)
            if isinstance(listed, dict):
                return {_id(name): _grade(line, str(grade)) for name, grade in listed.items()}
            return dict.fromkeys(map(_id, listed), 1)
    raise Unreadable(line, f'{cell[:30]!r} is not a list of ids, such as ["d1", "d2"]')


def _answered_queries(documents: Container[str], file: SetFile) -> list[Query]:
    """Read queries that list their relevant documents."""
    table = _table(file, {})
    if (relevant := _column(table, _RELEVANT)) is None:
        raise Unreadable(None, "it has no column or field 'relevant' with documents' ids, and no qrels lie beside it")
    texts = _required(table, "text", *_TEXT)
    rows = zip(table.rows, texts, relevant, strict=True)
    return [Query(text.strip(), _listed(line, cell.strip(), documents)) for (line, _), text, cell in rows]


def _judgements(file: SetFile) -> dict[str, Grades]:
    """Read qrels as BEIR or TREC has them, by query id."""
    table = _table(file, {2: ["qid", "docid"], 3: ["qid", "docid", "score"], 4: ["qid", "round", "docid", "score"]})
    queries, documents = _required(table, "query-id", _QUERY_ID), _required(table, "corpus-id", _DOCUMENT_ID)
    grades = ["1"] * len(queries) if sum(map(bool, table.names)) == 2 else _required(table, "score", _GRADE)
    found: dict[str, Grades] = {}
    for (line, _), query, document, cell in zip(table.rows, queries, documents, grades, strict=True):
        if not (query and document):
            raise Unreadable(line, "this row lacks the id of its query or of its document")
        grade = _grade(line, cell)
        if found.setdefault(_id(query), {}).setdefault(_id(document), grade) != grade:
            raise Unreadable(line, "an earlier row gives this query and document another grade. Keep one")
    return found


def _as_set(
    name: str, documents: dict[str, str], queries: list[Query], left_out: Counter[str], judge: SetFile
) -> Retrieval:
    """Leave out and count what no ranking could get right. `judge` is the file that says what is relevant."""
    rows, left_out = {name: row for row, name in enumerate(documents)}, left_out.copy()
    texts, answers = [], []
    for text, grades in queries:
        relevant = {name: grade for name, grade in grades.items() if grade > 0}
        present = {rows[name]: grade for name, grade in relevant.items() if name in rows}
        left_out["relevant ids that the corpus lacks"] += len(relevant) - len(present)
        if text and present:
            texts.append(text)
            answers.append(present)
        else:
            left_out["queries with no relevant document" if text else "queries with no text"] += 1
    if not texts:
        raise judge.refusal(None, "no query has both a text and a relevant document. Check that the files' ids agree")
    return Retrieval(name, list(documents.values()), texts, answers, dict(+left_out))


@dataclass(frozen=True)
class RetrievalFiles:
    corpus: SetFile
    queries: SetFile
    qrels: Mapping[str, SetFile]  # by the name of the score; empty if the queries list their answers

    def sets(self, name: str) -> Iterator[Retrieval]:
        """Yield a set for each file of qrels, or else the one set `name`."""
        documents, repeats = read(partial(_texts_by_id, _DOCUMENT_ID), self.corpus)
        left_out = Counter({"repeated documents": repeats})
        if not self.qrels:
            queries = read(partial(_answered_queries, documents), self.queries)
            yield _as_set(name, documents, queries, left_out, self.queries)
            return
        texts, left_out["repeated queries"] = read(partial(_texts_by_id, _QUERY_ID), self.queries)
        for split, file in self.qrels.items():
            judged = read(_judgements, file)
            left_out["queries that its qrels do not name"] = len(texts.keys() - judged.keys())
            queries = [Query(texts.get(query, ""), grades) for query, grades in judged.items()]
            yield _as_set(split, documents, queries, left_out, file)
