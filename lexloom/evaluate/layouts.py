"""The usual layouts of evaluation files: which column is what."""

import re
import sys
from collections import Counter
from statistics import mean

from lexloom.corpus.readers.delimited import HEAD_LINES
from lexloom.corpus.readers.rows import word_count
from lexloom.corpus.readers.stream import Unreadable
from lexloom.evaluate.set_tables import ID, LABEL, SIDE, TEXT, SetFile, Table, number
from lexloom.evaluate.sets import Document, Labelled, Sensed, Use

_SCORE = r"score|label|sim|human|mean|gold|relat|rating|duplicate|分|标签"
_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_FIELDS = re.compile(r"[^ \t\n]+")  # a word may hold other spaces


def _score(cell: str) -> float | None:
    return _TRUTH.get(cell.lower(), number(cell))


def _is_counter(column: list[str]) -> bool:
    """Tell whether a column holds row numbers or ids."""
    return all(map(str.isdigit, column)) and len(set(column)) == len(column) > 2


def _length(table: Table, at: int) -> float:
    """Give the total length of a column's distinct cells, so that a long label does not outweigh short texts."""
    return sum(len(cell) for cell in set(table.column(at)) if number(cell) is None)


def _filled(table: Table) -> list[int]:
    return [at for at in range(len(table.rows[0][1])) if any(table.column(at))]


def _unclear(what: str, name: str) -> Unreadable:
    return Unreadable(None, f"it is not clear which column is the {what}. Name that one {name!r} in a header")


def read_pairs(file: SetFile, of_words: bool = True) -> list[tuple[str, str, float]]:
    """Read rows of two words or sentences and their score."""

    def is_heading(cells: list[str], body: Table) -> bool:
        is_named = sum(bool(re.search(SIDE, cell.lower())) for cell in cells) > 1
        return is_named or all(_score(cell) is None for cell in cells) or cells[-3:] == ["0", "1", "2"]  # pandas's

    table = file.table(3, _FIELDS.findall, is_heading)
    columns = [at for at in _filled(table) if not table.named(ID, [at])]
    numeric = [at for at in columns if mean(_score(cell) is not None for cell in table.column(at)) > 0.5]
    texts = [at for at in columns if at not in numeric]
    named = table.named(SIDE, texts)
    texts = named if len(named) == 2 else sorted(sorted(texts, key=lambda at: -_length(table, at))[:2])
    if len(texts) < 2 or not numeric:
        raise Unreadable(None, f"each row must have two {'words' if of_words else 'texts'} and a number")
    scores = table.named("^score$", numeric) or table.named(_SCORE, numeric)[:1]
    if of_words:  # the raters' own scores may follow their mean
        scores = scores or [at for at in numeric if at > texts[1]][:1]
    scores = scores or [at for at in numeric if len(numeric) == 1 or not _is_counter(table.column(at))]
    if len(scores) != 1:
        raise _unclear("score", "score")
    pairs = []
    for line, cells in table.rows:
        if (score := _score(cells[scores[0]])) is None:
            raise Unreadable(line, f"{cells[scores[0]][:30]!r} is not a score, such as 7.35")
        pairs.append((cells[texts[0]], cells[texts[1]], score))
    if len({score for *_, score in pairs}) == 1 < len(pairs):
        raise Unreadable(None, "all its rows have the same score")
    return pairs


def read_analogies(file: SetFile) -> dict[str, list[list[str]]]:
    """Read questions `a b c d`, grouped under lines such as `: capitals`."""
    sections: dict[str, list[list[str]]] = {}
    section = ""
    for at, line in file.lines():
        words = _FIELDS.findall(line)
        words = words if len(words) == 4 else [word.strip() for word in re.split("[\t,;]", line.strip())]
        if line.startswith(":"):
            section = line[1:].strip(" \t\n,;")
        elif len(words) == 4 and all(words) and not line.startswith("#"):
            sections.setdefault(section, []).append(list(map(sys.intern, words)))  # few words, many times
        elif any(words) and not line.startswith("#"):
            raise Unreadable(at, "a question must be four words, and a category's line must start with a colon")
    return sections


def read_labelled(file: SetFile) -> Labelled:
    """Read labelled texts from a table, or from lines that start with their label."""

    def is_heading(cells: list[str], body: Table) -> bool:
        is_named = any(re.search(pattern, cell.lower()) for cell in cells for pattern in (LABEL, TEXT))
        is_unlike = all(not cell or body.column(at).count(cell) == 1 for at, cell in enumerate(cells))
        # Names are short where texts are long, and words where labels are numbers.
        is_short = all(word_count(cell) < 4 and number(cell) is None for cell in cells)
        below = (body.column(at)[1:HEAD_LINES] for at in range(len(cells)))
        differs = any(
            mean(number(c) is not None or word_count(c) > 5 for c in column or [""]) > 0.5 for column in below
        )
        return is_unlike and (is_named or (is_short and differs) or sum(map(bool, cells)) == 1)

    table = file.table(2, lambda line: [*line.split(maxsplit=1), ""][:2], is_heading)
    columns = _filled(table)
    others = [at for at in columns if at not in table.named(LABEL, columns)] or columns
    text = (table.named(TEXT, columns) or [max(others, key=lambda at: _length(table, at))])[0]
    others = [at for at in columns if at != text and not table.named(f"{ID}|^(split|fold)$", [at])]
    repeating = [at for at in others if 1 < len(set(table.column(at))) <= max(len(table.rows) / 2, 2)]
    labels = table.named("^label$", others) or table.named(LABEL, others) or repeating or others
    if len(labels) != 1:
        raise _unclear("label", "label")
    if line := next((line for line, cells in table.rows if not cells[labels[0]]), None):
        raise Unreadable(line, "this row has no label")
    found = [re.sub(r"^__label__|(?<=\d)\.0+$", "", label) for label in table.column(labels[0])]
    if list(Counter(found).values()).count(1) > max(len(found) / 10, 3):
        raise Unreadable(
            None, f"too many of its labels, such as {found[0][:30]!r}, stand only once. Put the label first"
        )
    if len(set(found)) < 2:
        raise Unreadable(None, "all its rows have the same label")
    return Labelled(table.column(text), found)


def read_tagged(file: SetFile) -> list[Document]:
    """Read CoNLL's layout, which has a token a line with its tag last, and blank lines between sentences."""
    documents: list[Document] = [[Labelled([], [])]]
    rows = [
        (at, line.rstrip().split("\t") if "\t" in line.strip() else _FIELDS.findall(line)) for at, line in file.lines()
    ]
    width = Counter(len(cells) for _, cells in rows if cells).most_common(1)[0][0]
    has_marks = any(cells[:1] == ["-DOCSTART-"] for _, cells in rows)
    is_numbered = width > 2 and mean(cells[0].isdigit() for _, cells in rows if len(cells) == width) > 0.9
    token = 1 if is_numbered else 0
    tag = 3 if is_numbered and width == 10 else -1  # CoNLL-U has its part of speech there
    for at, cells in rows:
        if cells[:1] == ["-DOCSTART-"] or not (cells or has_marks):
            documents.append([Labelled([], [])])
        elif not cells:
            documents[-1].append(Labelled([], []))
        elif len(cells) == width > 1:
            documents[-1][-1].texts.append(cells[token].strip())
            documents[-1][-1].labels.append(re.sub("^([BIESLU])_", r"\1-", cells[tag].strip()))
        elif not cells[0].startswith("#"):
            raise Unreadable(at, f"a line must have a token first and its tag last, in {max(width, 2)} columns")
    if all(cells[tag] == "O" for _, cells in rows if len(cells) == width):
        raise Unreadable(None, "none of its tokens is tagged")
    return [kept for document in documents if (kept := [sentence for sentence in document if sentence.texts])]


def _use(line: int, at: str, sentence: str) -> Use:
    tokens = _FIELDS.findall(sentence)
    if not at.strip().isdecimal() or int(at) >= len(tokens):
        raise Unreadable(line, f"{at[:30]!r} is not the place, from 0, of one of its sentence's {len(tokens)} tokens")
    return Use(int(at), tokens)


def read_uses(file: SetFile) -> list[list[Use]]:
    """Read words in their sentences. A line has one use, as in CoarseWSD, or two, as in WiC."""
    rows = []
    for line, text in (row for row in file.lines() if row[1].strip()):
        match text.strip().split("\t"):
            case [at, sentence]:
                rows.append([_use(line, at, sentence)])
            case [_, _, positions, first, second]:
                in_first, _, in_second = positions.partition("-")
                rows.append([_use(line, in_first, first), _use(line, in_second, second)])
            case _:
                raise Unreadable(line, "a line must have a token's place, a tab and a sentence, or WiC's five columns")
    return rows


def with_senses(uses: list[list[Use]], gold: SetFile) -> Sensed:
    labels = [line.strip() for _, line in gold.lines() if line.strip()]
    if len(labels) != len(uses):
        raise Unreadable(None, f"it has {len(labels):,} answers for {len(uses):,} lines of data")
    return Sensed([use for row in uses for use in row], labels)


def read_definitions(file: SetFile) -> dict[str, list[str]]:
    """Read rows of a word and a sentence, which has either that word or ___ in its place."""
    table = file.table(2, lambda line: line.split(maxsplit=1), lambda cells, _: word_count(cells[-1]) < 2)
    contexts: dict[str, list[str]] = {}
    columns = [at for at in _filled(table) if not _is_counter(table.column(at))]
    if len(columns) != 2:
        raise Unreadable(None, "each row must have a word and a sentence")
    for word, sentence in zip(*map(table.column, columns), strict=True):
        blanked = re.sub(f"(?i)(?<![a-z]){re.escape(word)}(?![a-z])", "___", sentence) if word else sentence
        contexts.setdefault(word, []).append(sentence if "___" in sentence else blanked)
    return contexts
