"""`lexloom export`, `import` and `coverage`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from lexloom.cli.configuring import apply_settings, given_settings
from lexloom.cli.options import AsJson, Assignments, Config, Corpus, Model, Name, Store, Work, print_json
from lexloom.cli.process import quiet_prefect
from lexloom.cli.training import report_untrained
from lexloom.errors import InputError

if TYPE_CHECKING:
    from lexloom.formats.portable import Portable

Format = Literal["word2vec", "word2vec-binary", "glove", "gensim", "parquet", "projector", "model2vec"]
Words = Annotated[Path | None, Option(help="Take only the words in this UTF-8 file, one a line.")]
Top = Annotated[int | None, Option(min=1, help="Take only this many of the commonest words.")]


def _listed(file: Path | None) -> list[str] | None:
    from lexloom.settings.fields import read_lines

    try:
        return read_lines(file) if file else None
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read the words in {file}, which must be UTF-8: {error}") from None


def _export_portable(portable: "Portable", label: str, output: Path, texts: list[str] | None, as_json: bool) -> None:
    from lexloom.cli.output import folder_written
    from lexloom.formats.portable import CARD, LEAST_AGREEMENT

    agreement, (rows, dim) = portable.agreement(texts), portable.static.embedding.shape
    with folder_written(output) as folder:
        portable.save(folder, agreement)
        (folder / CARD).write_text(portable.card(agreement), encoding="utf-8")
    if as_json:
        found = {"pieces": rows, "dim": dim, "agreement": vars(agreement), "left_out": portable.left_out}
        return print_json({"path": str(output), "format": "model2vec", **found})
    print(f"Wrote {rows:,} words and pieces × {dim} dimensions of {label} to {output}.\n{agreement}", file=sys.stderr)
    if agreement.made_up:
        print("To measure that on real texts, give --texts FILE.", file=sys.stderr)
    elif agreement.mean < LEAST_AGREEMENT:
        print("If these texts have many words that the model lacks, `lexloom extend` it first.", file=sys.stderr)
    if portable.left_out:
        print(f"This format cannot hold {', '.join(portable.left_out)}.", file=sys.stderr)
    return None


def export(
    model: Model,
    output: Annotated[
        Path,
        Option("--output", "-o", help="The file to write, - for standard output, or a folder if there are several."),
    ],
    kind: Annotated[Format, Option("--format", help="The format to write. Plain word2vec is text.")] = "word2vec",
    words: Words = None,
    infer: Annotated[bool, Option("--infer", help="Infer vectors for the listed words that the model lacks.")] = False,
    top: Top = None,
    phrases: Annotated[bool, Option("--phrases", help="Add the phrases after the words. --top limits each.")] = False,
    dim: Annotated[
        int | None, Option(min=1, help="Reduce the vectors to this many dimensions, by the model's own projection.")
    ] = None,
    float16: Annotated[bool, Option("--float16", help="Write 16-bit floats, which halves the size.")] = False,
    int8: Annotated[bool, Option("--int8", help="For model2vec: write 8-bit integers, a quarter of the size.")] = False,
    texts: Annotated[
        Path | None, Option(help="For model2vec: measure its agreement on this UTF-8 file's texts, one a line.")
    ] = None,
    store: Store = None,
    as_json: AsJson = False,
) -> None:
    """Write a model's vectors in another tool's format.

    A file whose name ends in .gz, .bz2, .xz or .zst is compressed.
    """
    from lexloom.cli.output import check_output, compressed, folder_written, written
    from lexloom.formats.writing import WRITERS, select, write_projector
    from lexloom.loading import load

    if kind == "model2vec" and (words or infer or phrases):
        raise InputError("A model2vec export encodes texts, so --words, --infer and --phrases do not apply. Try --top.")
    if kind != "model2vec" and (int8 or texts):
        raise InputError("--int8 and --texts apply only to --format model2vec.")
    if int8 and float16:
        raise InputError("Give either --int8 or --float16.")
    embeddings = load(model, store)
    if kind == "model2vec":
        from lexloom.formats.portable import Portable, check_replaceable

        check_replaceable(output)
        portable = Portable(embeddings, "int8" if int8 else "float16" if float16 else "float32", top, dim)
        return _export_portable(portable, embeddings.label, output, _listed(texts), as_json)
    chosen = select(embeddings, _listed(words), top, dim, float16, infer, phrases)
    if kind == "projector":
        with folder_written(output) as folder:
            write_projector(folder, chosen.words, chosen.vectors)
    else:
        check_output(output, [str(words)] if words else [], as_json)
        with written(output) as file, compressed(file, output) as stream:
            WRITERS[kind](stream, chosen.words, chosen.vectors)
    rows, columns = chosen.vectors.shape
    if as_json:
        return print_json(
            {"path": str(output), "format": kind, "words": rows, "dim": columns, "missing": chosen.missing}
        )
    missing = (
        f" {len(chosen.missing):,} listed words are not in it, such as {chosen.missing[0]!r}." if chosen.missing else ""
    )
    print(f"Wrote {rows:,} words × {columns} dimensions of {embeddings.label} to {output}.{missing}", file=sys.stderr)
    return None


def import_vectors(
    file: Annotated[
        str, Argument(metavar="FILE", help="The path or URL of a word2vec, GloVe, fastText or gensim file.")
    ],
    name: Name,
    words: Words = None,
    top: Top = None,
    corpus: Annotated[
        list[str] | None, Option(help="Take word frequencies and contexts from this text. Repeatable.")
    ] = None,
    encoding: Annotated[str, Option(help="The encoding of the file's words, such as gb18030.")] = "utf-8",
    skip_undecodable: Annotated[bool, Option("--skip-undecodable", help="Leave out words that do not decode.")] = False,
    trust_pickle: Annotated[
        bool, Option("--trust-pickle", help="Open a pickled gensim model, which can run code.")
    ] = False,
    subwords: Annotated[
        bool, Option(help="Keep a fastText model's n-grams, so that unseen words get fastText's own vectors.")
    ] = True,
    store: Store = None,
    work: Work = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Publish another tool's vectors as a version.

    Their keys and lengths stay as they are.
    """
    apply_settings(given := given_settings(config, assignments))
    quiet_prefect()
    from lexloom.cli.display import progress_bars
    from lexloom.formats.rows import Wanted
    from lexloom.operations import importing
    from lexloom.settings import check_settings

    listed = None if (lines := _listed(words)) is None else set(lines)
    checked = check_settings({"corpus.encoding": encoding}).corpus.encoding or "utf-8"
    wanted = Wanted(listed, top, checked.removesuffix("-sig"), skip_undecodable)
    with progress_bars():
        summary, imported = importing.import_vectors(
            file, name, store, work, given, corpus, wanted, trust_pickle, subwords
        )
    left_out = "".join(f", {count:,} {why} left out" for why, count in imported.left_out.items())
    more = {"format": imported.format, "left_out": imported.left_out, "subwords": bool(imported.subwords)}
    ngrams = " and fastText's n-grams" if imported.subwords else ""
    report_untrained(summary, f"{summary.words:,} words{ngrams}{left_out}", more, as_json)


def coverage(
    model: Model,
    corpus: Corpus,
    store: Store = None,
    work: Work = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Show which of a corpus's words a model lacks."""
    apply_settings(given := given_settings(config, assignments))
    from dataclasses import asdict

    from lexloom.cli.display import progress_bars
    from lexloom.loading import load
    from lexloom.operations.evaluating import corpus_coverage

    with progress_bars():
        found = corpus_coverage(load(model, store), corpus, store, work, given)
    print_json(asdict(found)) if as_json else print(found)
