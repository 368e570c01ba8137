"""Find the documents that are plainly no prose.

The rules on symbols, letters and repetition follow the idea of Gopher's (Rae et al. 2021). Its rules on length and
stop words are left out, since they would remove titles, questions and other languages. A document is judged by itself,
so the result does not depend on how the corpus is cut into files or shards.
"""

import numpy as np
import polars as pl

from lexloom._utils.arrays import Flags, Integers, offsets_of
from lexloom.corpus.characters import Counts, count_characters
from lexloom.corpus.columns import HAN, as_arrow
from lexloom.corpus.stopwords import ENGLISH

SAMPLE_BYTES = 1000
TICKET_BYTES = 20_000  # In a longer document, one sentence does not make up for the rest.
_LEVEL = "trace|debug|info|notice|warn|warning|error|err|severe|fatal|crit|critical"
_CALENDAR = "mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_FIELD = rf"[!-~]*[!-@\[-`{{-~][!-~]*|{_LEVEL}|{_CALENDAR}"  # anything but an ordinary word
_STAMP = r"\d:\d\d:\d\d|\d{4}[-/]\d\d[-/]\d\d|\b1\d{9}|<ip>"
_STARTS_AS_LOG = rf"(?i-u)^(?:(?:{_FIELD}) ){{0,5}}[!-~]*(?:{_STAMP})|^\[?(?:{_LEVEL})\]? (?:[!-~]+ )?\w+=[!-~]+ \w+="
# A chat's lines start with a time too, so a log's must also have what only a program writes.
_MACHINE = (
    rf"(?i-u)(?:^|[\d\]|z-] |[\[\x22=.:|])(?:{_LEVEL})\b|\b(?:get|post|put|delete|head|patch) (?:/|<url>)"
    r"|\w\[\d+\]|\w=[!-~]+ \w+=|\bhttp/\d|\bkernel:"
)
_QUOTED = ["log", "encoded", "symbols", "repetition"]  # what a ticket's logs, dumps, code and stack traces look like
_WORD = "[a-z']+"
# A log's messages are words too, but they hardly ever ask, speak of themselves or run on for long.
_PERSONAL = (
    rf"(?i)(?:^| )(?:i|i'm|i've|my|we|our|why|what|anyone|anybody|any idea|any ideas|thanks) {_WORD}"
    rf"|[a-z] {_WORD}\?(?: |$)|我{HAN}{{2}}|请问|怎么|为什么|谢谢|吗"
)
_RUNS_ON = rf"(?i)(?:{_WORD},? ){{15}}"
_SENTENCE = (
    rf"(?i){HAN}{{4}}|^{_WORD}(?: {_WORD}){{1,7}}[.:!]?$"
    rf"|(?:^| )(?:{'|'.join(ENGLISH.split())}) [a-z]{{2,}} [a-z]{{2,}}\b"
)


def _rules(counts: Counts) -> dict[str, Flags]:
    """Each needs enough characters to be sure, so short texts stay."""
    letters, han = counts.vowels + counts.consonants, counts.han + counts.rare_han
    symbols, western = counts.symbols + counts.strays, counts.accented + counts.strays
    writing = letters + counts.accented + han + counts.others
    visible = writing + counts.digits + symbols + counts.broken

    is_western_bytes = (counts.accented > 0) & (western >= 12) & (western > 0.55 * visible)
    is_split_accents = (counts.glued >= 4) & (counts.glued > 0.05 * visible)
    is_random_han = (counts.rare_han >= 8) & (counts.rare_han > 0.4 * han) & (han > 0.3 * visible)
    is_undecoded = (counts.broken >= 4) & (counts.broken > 0.15 * visible)

    is_base64 = (visible >= 40) & (counts.in_long_runs > 0.8 * visible)
    is_hex = (visible >= 30) & (counts.hex_letters >= 6) & (counts.hex_letters > 0.75 * writing)

    is_wordless = (visible >= 30) & (symbols > 0.6 * visible) | (visible >= 60) & (writing < 0.05 * visible)
    is_jumbled = (visible >= 60) & (counts.switches > 0.42 * visible) & (counts.symbols > 0.25 * visible)

    # Spelling alternates vowels with consonants, and prefers one order of two letters to the other.
    is_unpronounceable = counts.alternations < 0.6 * counts.letter_pairs
    has_no_order = counts.reverse_order > 0.8 * counts.same_order
    is_spelled = (counts.letter_pairs >= 120) & (letters > 0.6 * visible) & (counts.spaces > 0.02 * visible)
    return {
        "mojibake": is_western_bytes | is_split_accents | is_random_han | is_undecoded,
        "encoded": is_base64 | is_hex & (counts.digits > 0.3 * visible),
        "symbols": is_wordless | is_jumbled,
        "repetition": (counts.repeated >= 100) & (counts.repeated > 0.75 * (visible + counts.spaces)),
        "scrambled": is_spelled & is_unpronounceable & has_no_order,
    }


def _are_logs(segments: pl.Series, offsets: Integers, sizes: Integers) -> Flags:
    """Which documents have little but the lines of a log."""
    rows = segments.str.contains(_STARTS_AS_LOG).arg_true()
    if not len(rows):
        return np.zeros(len(offsets) - 1, bool)
    lines = segments.gather(rows)
    has_figures = lines.str.count_matches("[0-9=/]") > 0.08 * lines.str.len_chars()
    is_log = np.zeros(len(segments), bool)
    is_log[rows.filter(has_figures & lines.str.contains(_MACHINE)).to_numpy()] = True
    return np.greater(np.add.reduceat(sizes * is_log, offsets[:-1]), 0.95 * np.add.reduceat(sizes, offsets[:-1]))


def _are_keys(segments: pl.Series, offsets: Integers) -> Flags:
    """Which documents are short base64 and no more, which masking has taken for keys."""
    return np.asarray(np.logical_and.reduceat(segments.str.contains("^(?:<key>[ =]*)+$").to_numpy(), offsets[:-1]))


def _have_own_words(segments: pl.Series, starts: Integers, ends: Integers) -> Flags:
    """Which of these documents have a sentence that somebody wrote, as a ticket has beside what it quotes."""
    owners = np.repeat(np.arange(len(starts)), ends - starts)
    rows = np.arange(len(owners)) + (starts - offsets_of(ends - starts)[:-1])[owners]
    text = pl.col("text")
    is_logged = text.str.contains(_STARTS_AS_LOG)
    plain = pl.when(is_logged).then(text.str.extract(_RUNS_ON, 0)).otherwise(text.str.extract(_SENTENCE, 0))
    found = {"personal": text.str.extract(_PERSONAL, 0), "plain": plain}
    lines = pl.DataFrame({"owner": owners, "text": segments.gather(rows)}).with_columns(**found)
    documents = lines.group_by("owner", maintain_order=True).agg(
        text.str.join("\n"), pl.col(*found).drop_nulls().first()
    )
    # Words that keep coming back are a program's, or are the repetition itself.
    are_rare = (text.str.count_matches(pl.col(name), literal=True) <= 3 for name in found)
    return documents.select(pl.any_horizontal(are_rare).fill_null(False)).to_series().to_numpy()


def find_junk(segments: pl.Series, offsets: Integers) -> pl.DataFrame:
    """The `document` and `reason` of each that is junk. `offsets` says where their cleaned segments start and end."""
    sizes = segments.str.len_bytes().to_numpy().astype(np.int64)
    _, first, text = as_arrow(segments).buffers()
    data, edges = np.frombuffer(text, np.uint8), offsets_of(sizes)[offsets] + np.frombuffer(first, np.int64)[0]
    starts, ends = edges[:-1], edges[1:]

    # A sample from the middle clears nearly every document. Only the others are read whole.
    margins = np.maximum(ends - starts - SAMPLE_BYTES, 0) // 2
    by_sample = _rules(count_characters(data, starts + margins, ends - margins))
    is_log, is_key = _are_logs(segments, offsets, sizes), _are_keys(segments, offsets)
    suspects = np.flatnonzero(np.any([is_log, is_key, *by_sample.values()], axis=0))
    rules = {"log": is_log[suspects], **_rules(count_characters(data, starts[suspects], ends[suspects]))}
    rules["encoded"] |= is_key[suspects]
    reasons = np.select(list(rules.values()), list(rules), "")
    doubtful = np.flatnonzero(np.isin(reasons, _QUOTED) & ((ends - starts)[suspects] <= TICKET_BYTES))
    if len(doubtful):
        tickets = suspects[doubtful]
        reasons[doubtful[_have_own_words(segments, offsets[tickets], offsets[tickets + 1])]] = ""
    return pl.DataFrame({"document": suspects, "reason": pl.Series(reasons.tolist(), dtype=pl.String)}).filter(
        pl.col("reason") != ""
    )
