"""Every setting of a model, with its default, its help, and what it reaches."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from lexloom.settings.fields import (
    Effect,
    Encoding,
    Names,
    Patterns,
    Reaches,
    Replacements,
    Section,
    SetPaths,
    WordList,
    WordPairs,
)
from lexloom.settings.steps import Steps

# Reading only cleans, so a new word list or way of splitting does not repeat it.
_TOKENS = "tokenize", "vocabulary", "stabilise", "base_words", "passages", "phrases"
_CHOICE = "vocabulary", "stabilise", "base_words", "phrases"  # They decide what is published.
# These can name customers. A version has HIDDEN and the name of a private record in their place.
PRIVATE_KEYS, HIDDEN = ("corpus.query", "corpus.where", "sources"), "private:"
LOGIN_LEFT_OUT = "?login=left-out"  # It ends the URL of a source in that record, if the URL had credentials.
MaybeName = Annotated[str | None, BeforeValidator(lambda value: str(value) if value else None)]  # TOML has no null.


class CorpusSettings(Section):
    format: Literal["text", "jsonl", "json", "csv", "parquet", "html", "wikiextractor", "mediawiki"] | None = None
    """Read every file in this format, whatever its name. `csv` covers TSV. By default, a file's extension and first
    characters decide."""
    encoding: Encoding | None = None
    """The encoding of files that do not state their own, such as `cp1252`, `gb18030` or `big5`. The default is UTF-8.
    Setting it to `utf-8` also overrules XML declarations and `<meta charset>`."""
    text_columns: Names = ()
    """The columns of a table that hold its text, or paths such as `review.text` and `messages[].content`. `text|review`
    reads whichever of the two a file has. By default, lexloom finds the column itself."""
    id_column: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    """The column or path that identifies a document. By default it is `id`, if there is such a column."""
    line_breaks: Literal["auto", "keep", "join"] = "auto"
    """With `keep`, each line is a paragraph. With `join`, only a blank line ends one. `auto` joins hard-wrapped
    prose."""
    skip_bad_records: bool = False
    """Count and skip records that are broken or do not decode, instead of stopping the run."""
    filter_junk: bool = True
    """Remove documents that are clearly not prose, such as logs and base64. Pretokenised text is never filtered."""
    shard_size: int = Field(16_000_000, ge=1)
    """The most bytes of cleaned text in a shard, which is the unit of caching and of parallel work."""
    query: MaybeName = None
    """The `SELECT` statement that reads a database. It runs read-only, and is never published."""
    where: MaybeName = None
    """A SQL condition that a table's rows must meet, such as `stars >= 4`. It is never published."""
    date_column: MaybeName = None
    """The column or path that holds a row's date, for `window_days`."""
    date_format: MaybeName = None
    """A `strptime` format for dates that would be ambiguous, such as `%d/%m/%Y`."""
    window_days: Annotated[Annotated[int, Field(ge=1)] | None, BeforeValidator(lambda days: days or None)] = None
    """Keep only the rows that are at most this many days old. 0 keeps all rows."""


class SourceSettings(CorpusSettings):
    """One part of the corpus. What it does not set, it takes from `corpus`."""

    path: Annotated[str, BeforeValidator(str)] = Field(min_length=1)
    name: str | None = None
    weight: float = Field(1, ge=0.01, le=100)
    exempt_from_forget: bool = False


class StepSettings(Section):
    filters: Annotated[Steps, Reaches(Effect.TEXT, "read")] = ()
    """Your own functions that receive a document's cleaned text and return whether to keep it."""
    gates: Steps = ()
    """Your own functions that receive the new version and production, and return whether the new one may replace it."""
    drop: Annotated[Names, Reaches(Effect.NONE)] = ()
    """The names of filters or gates that production was made with, and that this refresh should go without."""


class TextSettings(Section):
    lowercase: bool = True
    """Convert letters to lower case."""
    fold_digits: bool = False
    """Replace every digit with 0."""
    mask_private: Annotated[bool, Reaches(Effect.RETRAINING, "read", *_TOKENS)] = True
    """Replace URLs, e-mail and IP addresses, keys, and phone, card and identity numbers with placeholders."""
    mask_patterns: Annotated[Patterns, Reaches(Effect.RETRAINING, "read", *_TOKENS)] = ()
    """Python regular expressions whose matches become `<private>`. The patterns themselves are published."""
    protected_terms: Annotated[WordList, Reaches(Effect.WORDS, *_TOKENS)] = ()
    """Terms to keep as one token, such as `SK-II`, `T恤` or `New York`."""
    simplify: bool = True
    """Convert traditional Chinese to simplified."""
    chinese: Annotated[Literal["words", "characters"], Reaches(Effect.LEARNING, *_TOKENS)] = "words"
    """Whether Chinese is split into words or into single characters."""
    dictionary: Annotated[WordList, Reaches(Effect.WORDS, *_TOKENS)] = ()
    """Extra words for the Chinese segmenter. As in jieba's files, each may be followed by a frequency and a tag."""
    pretokenized: bool = False
    """Split at whitespace and do no cleaning. Masking and `text.replace` still apply."""
    replace: Annotated[Replacements, Reaches(Effect.WORDS, *_TOKENS)] = ()
    """Pairs of a regular expression and its replacement, such as `[["top up", "topup"]]`. They apply to queries too."""


class DedupSettings(Section):
    exact: bool = True
    """Keep only one of the documents that are identical after cleaning."""
    near: bool = True
    """Keep only the longest of the documents that are nearly identical. This also removes exact copies."""
    threshold: float = Field(0.8, ge=0.3, le=1)
    """The Jaccard similarity of their 5-grams at which two documents count as nearly identical."""
    templates: bool = True
    """Remove paragraphs that recur across documents, such as signatures."""
    template_documents: int = Field(5, ge=2)
    """The number of documents in which a paragraph must occur to count as a template."""


class VocabularySettings(Section):
    min_count: int = Field(5, ge=1)
    """Words that occur fewer times than this get no vector of their own, and are not published."""
    min_documents: int | None = Field(None, ge=1)
    """The number of documents in which a word must occur to be published. The default is 2, or 1 if `min_count` is 1.
    One of a few text files counts once for every stretch of some thousand tokens. By default, so does a long record
    if the corpus has fewer than 20."""
    max_size: int | None = Field(None, ge=1)
    """The most words to publish. The words in `keep` are chosen first, and then the commonest."""
    keep: Annotated[WordList, Reaches(Effect.WORDS, "vocabulary")] = ()
    """Words to publish however rarely they occur."""
    block: Annotated[WordList, Reaches(Effect.TEXT, *_CHOICE, "passages")] = ()
    """Words or names to add to the model's private block list. They stay out of all its later versions."""
    unblock: Annotated[WordList, Reaches(Effect.TEXT)] = ()
    """Words to take off the model's block list. `["*"]` empties it."""


class PhraseSettings(Section):
    max_size: int = Field(20_000, ge=0)
    """The most phrases of two to five tokens to learn. 0 turns them off."""


class CountSettings(Section):
    window: int = Field(5, ge=1, le=100)
    """The number of context words to count on each side of a word."""
    sides: Literal["both", "left"] = "both"
    """Whether to count context words on both sides of a word, or only before it."""
    weighting: Literal["harmonic", "linear", "flat"] = "harmonic"
    """How a context word's weight falls with its distance d: as 1/d, in a straight line, or not at all."""
    stopwords: Annotated[WordList | None, Reaches(Effect.RETRAINING)] = None
    """Words that are not counted as contexts. The default is a short English and Chinese list, and `[]` means none."""
    tfidf: Annotated[bool, Reaches(Effect.LEARNING, "merge")] = False
    """Give less weight to contexts that many words share, by the factor log(1 + words / words with that context)."""
    sample: Annotated[float, Reaches(Effect.LEARNING, "merge")] = Field(1e-4, ge=0, lt=1)
    """Scale down the counts of words whose share of the corpus is above this, as word2vec's subsampling does. 0 turns
    it off."""


class TrainSettings(Section):
    engine: Literal["native", "gensim"] = "native"
    """Whether word2vec is trained by lexloom's own code or by gensim."""
    window: int = Field(10, ge=1, le=100)
    """The largest number of words on each side that are used to predict a word."""
    negatives: int | None = Field(None, ge=1, le=256)
    """The number of negative samples for each prediction. The default is 32 for `fused`, 5 for `skipgram` and 16 for
    the other recipes."""
    epochs: int | None = Field(None, ge=1)
    """The number of passes over the corpus. The default is 12 for 16 million tokens. It rises to 50 for small corpora,
    and falls to 4 for large ones."""
    sample: float | None = Field(None, ge=0, lt=1)
    """Words whose share of the corpus is above this are skipped at random, and 0 turns that off. The default is 1e-4,
    or more for a corpus of under 16 million tokens."""
    learning_rate: float | None = Field(None, gt=0)
    """The initial learning rate, which falls linearly to nearly zero. The default is 0.05, or 0.025 for skip-gram."""
    position_weights: bool | None = None
    """Learn weights for each position in the window, so that word order counts. By default this is on for `fused` and
    `cbow` with the native engine."""
    weight_decay: float | None = Field(None, ge=0, le=1)
    """How strongly CBOW's weights are shrunk to keep noise out of them. The default is 0.3 for `fused` with the native
    engine, and otherwise 0."""


class Schedule(Section):
    """The settings of `train`, with none left unset."""

    engine: str
    window: int
    negatives: int
    epochs: int
    sample: float
    learning_rate: float
    position_weights: bool
    weight_decay: float


class RefreshSettings(Section):
    max_change: Annotated[float, Reaches(Effect.NONE)] = Field(0.3, ge=0)
    """Train from scratch once this share of the text has been added or removed since the last full training."""
    keep_absent_words: Annotated[int, Reaches(Effect.RELEASE, "stabilise")] = Field(12, ge=0)
    """The number of retrainings for which a word keeps its vector after it has left the corpus."""
    replay: float = Field(1.5, ge=0)
    """How much old text a refresh trains on again, as a multiple of the new text."""
    epoch_share: float = Field(0.4, gt=0)
    """The number of passes that a refresh makes, as a share of `train.epochs`."""
    rate_share: float = Field(0.2, gt=0)
    """A refresh's initial learning rate, as a share of `train.learning_rate`."""


SET_KINDS = (
    "similarity",
    "analogy",
    "classification",
    "clustering",
    "matching",
    "tagging",
    "senses",
    "new_words",
    "retrieval",
)


class EvaluateSettings(Section):
    similarity: SetPaths = ()
    """Files, folders or globs of rated word pairs. Any set may also be given as `{path = "…", encoding = "cp1252"}`."""
    analogy: SetPaths = ()
    """Sets of analogy questions in the form `a b c d`."""
    classification: SetPaths = ()
    """Sets of labelled texts, on which a classifier is trained and tested."""
    clustering: SetPaths = ()
    """Sets of labelled texts, whose clusters are compared with their labels."""
    matching: SetPaths = ()
    """Sets of rated sentence pairs."""
    tagging: SetPaths = ()
    """Sets of tagged tokens in CoNLL's format."""
    senses: SetPaths = ()
    """Folders of sentences in which a word is labelled with its sense."""
    new_words: SetPaths = ()
    """Sets of words, each with one sentence from which to infer its vector."""
    retrieval: SetPaths = ()
    """Folders of documents and queries, with the documents that are relevant to each query."""
    probes: Annotated[WordList, Reaches(Effect.RELEASE, "report")] = ()
    """Words whose neighbours the report shows. The list is published. By default, a dozen common words are chosen."""
    opposites: Annotated[WordPairs, Reaches(Effect.RELEASE, "report")] = ()
    """Pairs such as `"hot cold"` that give a warning if they are close neighbours. The list is published."""
    seeds: Annotated[int, Reaches(Effect.RELEASE)] = Field(1, ge=1, le=20)
    """The number of seeds to train with. More than 1 shows how stable the scores and neighbours are."""


class ExportSettings(Section):
    formats: Annotated[
        tuple[
            Literal["word2vec", "word2vec-binary", "glove", "parquet", "projector", "model2vec", "model2vec-int8"], ...
        ],
        BeforeValidator(lambda value: value.split(",") if isinstance(value, str) else value),
    ] = ()
    """Formats to export with each version, out of `word2vec`, `word2vec-binary`, `glove`, `parquet`, `projector`,
    `model2vec` and `model2vec-int8`."""

    @model_validator(mode="after")
    def _one_portable(self) -> Self:
        if {"model2vec", "model2vec-int8"} <= set(self.formats):
            raise ValueError("model2vec and model2vec-int8 write the same files, so choose one")
        return self


class GateSettings(Section):
    max_junk: Annotated[float, Reaches(Effect.RELEASE, "delivery")] = Field(0.05, ge=0, le=1)
    """The largest share of a file's new text that may look like one kind of junk. 1 turns the `delivery` gate off."""
    max_loss: float = Field(0.4, ge=0, le=1)
    """The largest share of production's tokens, words or word order that a new version may lose."""
    max_held_out_drop: float = Field(3.0, ge=0)
    """The number of points by which the `held_out` score may fall, on top of an allowance for noise."""
    max_score_drop: float = Field(2.0, ge=0)
    """The number of points by which a test set's score may fall, on top of an allowance for noise."""
    max_consumer_loss: Annotated[float, Reaches(Effect.RELEASE, "stabilise")] = Field(1.5, ge=0)
    """The points of accuracy that a classifier trained on the space's first version may lose on a later one. This also
    limits how far a refresh moves words."""
    min_neighbors: float = Field(0.5, ge=0, le=1)
    """The share of words' ten nearest neighbours in production that must be among their thirty nearest in a new
    version."""


class Settings(Section):
    recipe: Annotated[Literal["fused", "cbow", "skipgram", "svd", "conec"], Reaches(Effect.LEARNING, "train")] = "fused"
    """The training method. `fused` combines CBOW, co-occurrence counts and spelling, `conec` is Horn's context encoder,
    and the others use one method alone."""
    dim: Annotated[int, Reaches(Effect.LEARNING, "svd", "train")] = Field(200, ge=1, le=4096)
    """The number of dimensions of a vector."""
    base: Annotated[MaybeName, Reaches(Effect.LEARNING)] = None
    """A pretrained model to start from: a sentence-transformers name or folder, or a lexloom model. `""` turns it
    off."""
    base_revision: Annotated[MaybeName, Reaches(Effect.LEARNING)] = None
    """The revision of `base`. A run fills it in, and refreshes keep it. `""` moves to the current revision."""
    base_tokens: Annotated[int, Reaches(Effect.RETRAINING, "passages")] = Field(1_000_000, ge=1000)
    """The most tokens of the corpus for `base` to encode. A larger corpus is sampled."""
    seed: Annotated[int, Reaches(Effect.RETRAINING, "svd", "train", "texts")] = Field(1, ge=0, lt=2**32)
    """The random seed. With `threads` set to 1, the same seed always gives the same vectors."""
    checkpoint_seconds: Annotated[float, Reaches(Effect.NONE, "train", "base")] = Field(10, ge=0)
    """The shortest time between two checkpoints of the training. They are taken only at the end of an epoch."""
    # The stage `read` gets these with its files, since each source may have its own.
    corpus: Annotated[CorpusSettings, Reaches(Effect.TEXT)] = Field(default_factory=CorpusSettings)
    sources: Annotated[tuple[SourceSettings, ...], Reaches(Effect.TEXT)] = ()
    """The parts of the corpus. Each has a `path`, and may have a `name`, a `weight` and its own `corpus` settings."""
    steps: Annotated[StepSettings, Reaches(Effect.RELEASE)] = Field(default_factory=StepSettings)
    text: Annotated[TextSettings, Reaches(Effect.LEARNING, "read", *_TOKENS)] = Field(default_factory=TextSettings)
    dedup: Annotated[DedupSettings, Reaches(Effect.TEXT, "deduplicate")] = Field(default_factory=DedupSettings)
    vocabulary: Annotated[VocabularySettings, Reaches(Effect.RETRAINING, *_CHOICE)] = Field(
        default_factory=VocabularySettings
    )
    phrases: Annotated[PhraseSettings, Reaches(Effect.WORDS, "phrases", "stabilise")] = Field(
        default_factory=PhraseSettings
    )
    count: Annotated[CountSettings, Reaches(Effect.LEARNING, "count")] = Field(default_factory=CountSettings)
    train: Annotated[TrainSettings, Reaches(Effect.LEARNING, "train")] = Field(default_factory=TrainSettings)
    refresh: Annotated[RefreshSettings, Reaches(Effect.REFRESH)] = Field(default_factory=RefreshSettings)
    # A set counts by its content, and not by its path.
    evaluate: Annotated[EvaluateSettings, Reaches(Effect.NONE)] = Field(default_factory=EvaluateSettings)
    export: Annotated[ExportSettings, Reaches(Effect.RELEASE)] = Field(default_factory=ExportSettings)
    gates: Annotated[GateSettings, Reaches(Effect.RELEASE, "gate")] = Field(default_factory=GateSettings)
    _record: str = ""  # the name of the work folder's record of the PRIVATE_KEYS

    @model_validator(mode="after")
    def _trainer_has_the_options(self) -> Self:
        trainer = "gensim" if self.train.engine == "gensim" else "skip-gram" if self.recipe == "skipgram" else None
        for key in ("position_weights", "weight_decay"):
            if trainer and getattr(self.train, key):
                raise ValueError(f"{trainer} has no {key.replace('_', ' ')}; unset train.{key}")
        return self

    @model_validator(mode="after")
    def _recipe_takes_a_base(self) -> Self:
        if self.base and self.recipe == "conec":
            raise ValueError("conec is Horn's method as published, which has no base; choose another recipe")
        return self

    def with_record(self, record: str) -> Self:
        other = self.model_copy()
        other._record = record
        return other

    def published(self) -> dict[str, Any]:
        """As a version or a run's record holds them: without the block list, and with what is private left out."""
        values, hidden = self.model_dump(mode="json"), HIDDEN + self._record
        values["vocabulary"] |= {"block": [], "unblock": []}
        for section, _, name in (key.rpartition(".") for key in PRIVATE_KEYS):
            if (holder := values[section] if section else values)[name]:
                holder[name] = hidden
        values["steps"]["drop"] = []
        return values

    def schedule(self, tokens: int) -> Schedule:
        """A small corpus needs more passes, and can spare fewer of its common words."""
        smallness, is_skipgram = 16e6 / max(tokens, 1), self.recipe == "skipgram"
        defaults = {
            "negatives": {"fused": 32, "skipgram": 5}.get(self.recipe, 16),
            "epochs": min(max(round(12 * smallness**0.3), 4), 50),
            "sample": float(f"{1e-4 * min(max(smallness**0.5, 1), 30):.1g}"),
            "learning_rate": 0.025 if is_skipgram else 0.05,
            "position_weights": self.train.engine == "native" and self.recipe in ("fused", "cbow"),
            "weight_decay": 0.3 if self.train.engine == "native" and self.recipe == "fused" else 0,
        }
        return Schedule.model_validate(defaults | self.train.model_dump(exclude_none=True))
