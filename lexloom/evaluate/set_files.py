"""From the paths in the settings to evaluation sets: which files belong together, and what they are called."""

import posixpath
import re
from collections.abc import Iterator
from functools import partial

from lexloom.corpus.files import find_files
from lexloom.errors import InputError
from lexloom.evaluate import layouts, sets
from lexloom.evaluate.extrinsic import FOLDS
from lexloom.evaluate.retrieval_files import RetrievalFiles
from lexloom.evaluate.set_tables import SetFile, read
from lexloom.settings.fields import SetPath
from lexloom.settings.sections import SET_KINDS, EvaluateSettings

_NO_DATA = re.compile(r"(?i)(^|/)(readme|licen[cs]e|classes_map)[^/]*$")
_SPLIT = re.compile(r"(?i)(?<![a-z])(?:(train)(?:ing)?|test[ab]?|dev|val(?:id(?:ation)?)?)(?![a-z])(?=[^/]*$)")
_RETRIEVAL_FILE = re.compile(
    r"(?i)(?P<folder>.*?)/(?:(?P<corpus>corpus|collection|documents|docs)|(?P<queries>queries)|qrels(?:/[^/]+)?)"
    r"(?:[-_. ][^/]+)?"
)
_ENDINGS = re.compile(r"(?i)(\.(txt|[ct]sv|jsonl?|parquet|conll|gz|bz2|xz|zst))+$")


def files_of(source: SetPath) -> list[SetFile]:
    try:
        found = find_files(source.path, any_extension=True).files
    except InputError as error:
        raise InputError(f"There is no evaluation set at {source.path}. {error}") from None
    return [SetFile(file, source.encoding) for file in found if len(found) == 1 or not _NO_DATA.search(file.name)]


def _splits(files: list[SetFile]) -> Iterator[tuple[SetFile | None, list[SetFile]]]:
    """Pair each training file with the test files of the same name. A file with no partner comes with None."""
    families: dict[str, list[SetFile]] = {}
    for file in files:
        families.setdefault(_ENDINGS.sub("", _SPLIT.sub("*", file.file.path)), []).append(file)
    for family in families.values():
        trains = [file for file in family if any(_SPLIT.findall(file.file.path))]
        if len(trains) == 1 and len(family) > 1:
            yield trains[0], [file for file in family if file is not trains[0]]
        else:
            yield from ((None, [file]) for file in family)


class _Reader:
    def __init__(self) -> None:
        self._names: set[str] = set()

    def _name(self, kind: str, path: str) -> str:
        """Give a set a unique name. A file called only `test`, say, takes its folder's name too."""
        folder, stem = posixpath.split(_ENDINGS.sub("", path.partition("?")[0]))
        stem = stem.encode(errors="replace").decode()
        name = wanted = f"{kind}/{posixpath.basename(folder)}/{stem}" if _SPLIT.fullmatch(stem) else f"{kind}/{stem}"
        while name in self._names:
            name = f"{wanted} ({sum(other.startswith(wanted) for other in self._names) + 1})"
        self._names.add(name)
        return name

    def of_kind(self, kind: str, files: list[SetFile]) -> Iterator[sets.AnySet]:
        if kind == "senses":
            yield from self._senses(files)
            return
        if kind == "retrieval":
            yield from self._retrieval(files)
            return
        has_training = kind in ("classification", "tagging")
        splits = _splits(files) if has_training else [(None, [file]) for file in files]
        for train, tests in splits:
            named = {self._name(kind, file.file.path): file for file in tests}
            name, file = next(iter(named.items()))
            match kind:
                case "similarity":
                    yield sets.Similarity(name, read(layouts.read_pairs, file))
                case "analogy":
                    yield sets.Analogies(name, read(layouts.read_analogies, file))
                case "matching":
                    yield sets.Matching(name, read(partial(layouts.read_pairs, of_words=False), file))
                case "clustering":
                    yield sets.Clustering(name, read(layouts.read_labelled, file))
                case "new_words":
                    yield sets.NewWords(name, read(layouts.read_definitions, file))
                case "classification":
                    yield _classification(train, named)
                case "tagging":
                    yield _tagging(train, named)

    def _retrieval(self, files: list[SetFile]) -> Iterator[sets.Retrieval]:
        for folder, (corpus, queries, qrels) in _retrieval_folders(files).items():
            name = self._name("retrieval", folder)
            # Nothing is fitted, so judgements to train on are not needed, and they are often by far the most.
            tests = [file for file in qrels if not any(_SPLIT.findall(file.file.path))] or qrels
            named = {self._name(name, file.file.path) if len(tests) > 1 else name: file for file in tests}
            yield from RetrievalFiles(corpus, queries, named).sets(name)

    def _senses(self, files: list[SetFile]) -> Iterator[sets.AnySet]:
        by_path = {_ENDINGS.sub("", file.file.path): file for file in files}

        def sensed(file: SetFile) -> sets.Sensed:
            if not (gold := by_path.get(_ENDINGS.sub("", file.file.path).removesuffix("data") + "gold")):
                raise file.refusal(None, "there is no .gold.txt with its answers beside it")
            return read(partial(layouts.with_senses, read(layouts.read_uses, file)), gold)

        words, folders = {}, []
        for train, tests in _splits([file for path, file in by_path.items() if not path.endswith("gold")]):
            if not train:
                raise tests[0].refusal(None, "give a folder with train.data.txt, test.data.txt and their .gold.txt")
            folder, known, tested = posixpath.dirname(train.file.path), sensed(train), sensed(tests[-1])
            if len(known.uses) > len(known.labels):
                yield sets.SensePairs(self._name("senses", folder), known, tested)
            else:
                words[posixpath.basename(folder)] = known, tested
                folders.append(folder)
        if words:
            yield sets.Senses(self._name("senses", posixpath.commonpath(folders)), words)


def _retrieval_folders(files: list[SetFile]) -> dict[str, tuple[SetFile, SetFile, list[SetFile]]]:
    """Find each folder's corpus, queries and qrels by their names."""
    folders: dict[str, tuple[list[SetFile], list[SetFile], list[SetFile]]] = {}
    for file in files:
        if found := _RETRIEVAL_FILE.fullmatch(_ENDINGS.sub("", file.file.path)):
            corpus, queries, qrels = folders.setdefault(found["folder"], ([], [], []))
            (corpus if found["corpus"] else queries if found["queries"] else qrels).append(file)
    advice = "Give a folder with one corpus.jsonl, one queries.jsonl and perhaps qrels/test.tsv"
    for file in files:
        if not any(file.file.path.startswith(f"{folder}/") for folder in folders):
            raise file.refusal(None, f"this is no part of a retrieval set. {advice}")
    for corpus, queries, qrels in folders.values():
        for kind, each in {"documents": corpus, "queries": queries}.items():
            if len(each) != 1:
                raise [*each, *corpus, *queries, *qrels][0].refusal(
                    None, f"its set has {len(each) or 'no'} files of {kind}. {advice}"
                )
    return {folder: (corpus[0], queries[0], qrels) for folder, (corpus, queries, qrels) in folders.items()}


def _classification(train: SetFile | None, tests: dict[str, SetFile]) -> sets.Classification:
    known = read(layouts.read_labelled, train) if train else None
    tested = {name: read(layouts.read_labelled, file) for name, file in tests.items()}
    for name, test in tested.items():
        if known and not {*known.labels} & {*test.labels}:
            raise tests[name].refusal(None, "none of its labels is in the file to train on")
    return sets.Classification(known, tested)


def _tagging(train: SetFile | None, tests: dict[str, SetFile]) -> sets.Tagging:
    tested = {name: read(layouts.read_tagged, file) for name, file in tests.items()}
    if train:
        return sets.Tagging(read(layouts.read_tagged, train), tested)
    [(name, documents)] = tested.items()
    documents = documents if len(documents) >= FOLDS else [[sentence] for each in documents for sentence in each]
    if len(documents) < FOLDS:
        raise tests[name].refusal(None, "it has too few sentences. Put a blank line after each")
    return sets.Tagging([each for at, each in enumerate(documents) if at % FOLDS], {name: documents[::FOLDS]})


def read_sets(settings: EvaluateSettings) -> list[sets.AnySet]:
    reader, found = _Reader(), list[sets.AnySet]()
    for kind in SET_KINDS:
        files = {file.file.path: file for source in getattr(settings, kind) for file in files_of(source)}
        found += reader.of_kind(kind, list(files.values()))
    return found
