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
    """Read every file as this, whatever its name. `csv` covers TSV. Unset: by extension and first characters."""
    encoding: Encoding | None = None
    """The encoding of the files that do not state their own, such as `cp1252`, `gb18030` or `big5`. `utf-8` also
    overrules an XML declaration or `<meta charset>`. Unset: UTF-8, unless the file states otherwise."""
    text_columns: Names = ()
    """A table's columns of text, or paths such as `review.text` and `messages[].content`. `text|review` reads
    whichever a file has. Unset: the column that is clearly the text."""
    id_column: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    """The column or path that names a document in the list of removed ones. Unset: `id`, if there is one."""
    line_breaks: Literal["auto", "keep", "join"] = "auto"
    """`keep`: each line is a paragraph. `join`: only a blank line ends one. `auto`: join hard-wrapped prose."""
    skip_bad_records: bool = False
    """Count and leave out records that are broken or do not decode, where the run would otherwise stop."""
    filter_junk: bool = True
    """Remove the documents that are plainly no prose, such as logs, base64 and mojibake. Not if `text.pretokenized`."""
    shard_size: int = Field(16_000_000, ge=1)
    """Bytes of cleaned text after which a shard ends."""
    query: MaybeName = None
    """The `SELECT` that gives a database's rows. It runs read-only, and is never published."""
    where: MaybeName = None
    """A SQL condition that a table's rows must meet, such as `stars >= 4`. It is never published."""
    date_column: MaybeName = None
    """The column or path that dates a row, for `window_days`."""
    date_format: MaybeName = None
    """How dates are spelled where that is ambiguous, such as `%d/%m/%Y`."""
    window_days: Annotated[Annotated[int, Field(ge=1)] | None, BeforeValidator(lambda days: days or None)] = None
    """Keep only the rows of the last so many days. 0 turns it off."""


class SourceSettings(CorpusSettings):
    """One part of the corpus. What it does not set, it takes from `corpus`."""

    path: Annotated[str, BeforeValidator(str)] = Field(min_length=1)
    name: str | None = None
    weight: float = Field(1, ge=0.01, le=100)
    exempt_from_forget: bool = False


class StepSettings(Section):
    filters: Annotated[Steps, Reaches(Effect.TEXT, "read")] = ()
    """Your own functions that are given a document's cleaned text, and return whether to keep it."""
    gates: Steps = ()
    """Your own functions that are given a new version and production, and return whether it may replace that."""
    drop: Annotated[Names, Reaches(Effect.NONE)] = ()
    """The names of production's own steps that a refresh is to go without."""


class TextSettings(Section):
    lowercase: bool = True
    """Fold letters to lower case."""
    fold_digits: bool = False
    """Write every digit as 0."""
    mask_private: Annotated[bool, Reaches(Effect.RETRAINING, "read", *_TOKENS)] = True
    """Replace URLs, e-mail and IP addresses, keys, and phone, card and identity numbers with placeholders."""
    mask_patterns: Annotated[Patterns, Reaches(Effect.RETRAINING, "read", *_TOKENS)] = ()
    """Python regular expressions whose matches become `<private>`. The patterns themselves are published."""
    protected_terms: Annotated[WordList, Reaches(Effect.WORDS, *_TOKENS)] = ()
    """Terms to keep as one token, such as `SK-II`, `T恤` or `New York`."""
    simplify: bool = True
    """Convert traditional Chinese to simplified."""
    chinese: Annotated[Literal["words", "characters"], Reaches(Effect.LEARNING, *_TOKENS)] = "words"
    """What a Chinese token is."""
    dictionary: Annotated[WordList, Reaches(Effect.WORDS, *_TOKENS)] = ()
    """More words for the Chinese segmenter, each perhaps with its frequency and tag, as in jieba's files."""
    pretokenized: bool = False
    """Split at whitespace and change nothing, except to mask what is private and to apply `text.replace`."""
    replace: Annotated[Replacements, Reaches(Effect.WORDS, *_TOKENS)] = ()
    """Pairs of a pattern and its replacement, such as `[["top up", "topup"]]`. Queries get them too."""


class DedupSettings(Section):
    exact: bool = True
    """Keep one of the documents that are the same after cleaning."""
    near: bool = True
    """Keep the longest of the documents that are nearly the same. That includes exact copies."""
    threshold: float = Field(0.8, ge=0.3, le=1)
    """The Jaccard similarity of two documents' 5-grams from which they are nearly the same."""
    templates: bool = True
    """Remove the paragraphs that recur across documents."""
    template_documents: int = Field(5, ge=2)
    """In how many documents a paragraph must stand to be a template."""


class VocabularySettings(Section):
    min_count: int = Field(5, ge=1)
    """Words seen fewer times get no vector of their own, and are not published."""
    min_documents: int | None = Field(None, ge=1)
    """In how many documents a word must stand to be published. Unset: 2, where a long document counts as several
    if the corpus has fewer than 20; or 1 if `min_count` is 1, which asks for every word."""
    max_size: int | None = Field(None, ge=1)
    """The most words to keep, commonest first. Those of `keep` take their places before the rest."""
    keep: Annotated[WordList, Reaches(Effect.WORDS, "vocabulary")] = ()
    """Words to keep whatever their count, and in however few documents they stand."""
    block: Annotated[WordList, Reaches(Effect.TEXT, *_CHOICE, "passages")] = ()
    """Words or names to add to the model's block list, which is private. They stay out of all its later versions."""
    unblock: Annotated[WordList, Reaches(Effect.TEXT)] = ()
    """Words to take off the model's block list. `["*"]` empties it."""


class PhraseSettings(Section):
    max_size: int = Field(20_000, ge=0)
    """The most phrases of two to five tokens to learn. 0 turns them off."""


class CountSettings(Section):
    window: int = Field(5, ge=1, le=100)
    """How many contexts to count on each side of a word."""
    sides: Literal["both", "left"] = "both"
    """On which sides of a word to count contexts."""
    weighting: Literal["harmonic", "linear", "flat"] = "harmonic"
    """The weight of a context at distance d: 1/d, falling in a straight line, or 1."""
    stopwords: Annotated[WordList | None, Reaches(Effect.RETRAINING)] = None
    """Words that are passed over as contexts. Unset: short English and Chinese lists. `[]`: none."""
    tfidf: Annotated[bool, Reaches(Effect.LEARNING, "merge")] = False
    """Scale each context by log(1 + words / words that have that context)."""
    sample: Annotated[float, Reaches(Effect.LEARNING, "merge")] = Field(1e-4, ge=0, lt=1)
    """Words with a larger share of the corpus are scaled down, as by word2vec's subsampling. 0 is off."""


class TrainSettings(Section):
    engine: Literal["native", "gensim"] = "native"
    """Which trainer runs word2vec."""
    window: int = Field(10, ge=1, le=100)
    """The most words on each side that predict a word."""
    negatives: int | None = Field(None, ge=1, le=256)
    """Random words that each prediction is set against. Unset: 32 for `fused`, 5 for `skipgram`, else 16."""
    epochs: int | None = Field(None, ge=1)
    """Passes over the corpus. Unset: 12 for 16 million tokens, more for fewer (up to 50) and down to 4 for more."""
    sample: float | None = Field(None, ge=0, lt=1)
    """Words with a larger share of the corpus are skipped at random. 0 is off.
    Unset: 1e-4, or more for under 16 million tokens."""
    learning_rate: float | None = Field(None, gt=0)
    """The first step size, which falls in a straight line to nearly zero. Unset: 0.05, or 0.025 for skip-gram."""
    position_weights: bool | None = None
    """Learn a weight vector per offset, which brings in word order. Unset: on for the native `fused` and `cbow`."""
    weight_decay: float | None = Field(None, ge=0, le=1)
    """How strongly CBOW's weights shrink, which keeps noise out of them. Unset: 0.3 for the native `fused`, else 0."""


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
    """For how many retrainings a word keeps its row once its text has left the corpus."""
    replay: float = Field(1.5, ge=0)
    """Old text to train on again, as a multiple of the new."""
    epoch_share: float = Field(0.4, gt=0)
    """A refresh's passes over that text, as a share of `train.epochs`."""
    rate_share: float = Field(0.2, gt=0)
    """A refresh's first step size, as a share of `train.learning_rate`."""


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
    """Files, folders or globs of word pairs with scores. An entry may be `{path = "…", encoding = "cp1252"}`."""
    analogy: SetPaths = ()
    """Sets of analogy questions, `a b c d`, given in the same way."""
    classification: SetPaths = ()
    """Sets of labelled texts, on which a classifier is fitted and tested."""
    clustering: SetPaths = ()
    """Sets of labelled texts, whose clusters are compared with their labels."""
    matching: SetPaths = ()
    """Sets of sentence pairs with scores."""
    tagging: SetPaths = ()
    """Sets of tokens with tags."""
    senses: SetPaths = ()
    """Folders of words in sentences, with their senses."""
    new_words: SetPaths = ()
    """Sets of words with a sentence each."""
    retrieval: SetPaths = ()
    """Folders of documents, queries, and which documents answer each."""
    probes: Annotated[WordList, Reaches(Effect.RELEASE, "report")] = ()
    """Words whose neighbours the report shows. They are published. Unset: a dozen common ones."""
    opposites: Annotated[WordPairs, Reaches(Effect.RELEASE, "report")] = ()
    """Pairs such as `"hot cold"`, to flag if they are close neighbours. They are published."""
    seeds: Annotated[int, Reaches(Effect.RELEASE)] = Field(1, ge=1, le=20)
    """With more than 1, also train with the following seeds, to show how stable the scores and neighbours are."""


class ExportSettings(Section):
    formats: Annotated[
        tuple[
            Literal["word2vec", "word2vec-binary", "glove", "parquet", "projector", "model2vec", "model2vec-int8"], ...
        ],
        BeforeValidator(lambda value: value.split(",") if isinstance(value, str) else value),
    ] = ()
    """Written with each version: `word2vec`, `word2vec-binary`, `glove`, `parquet`, `projector`, `model2vec[-int8]`."""

    @model_validator(mode="after")
    def _one_portable(self) -> Self:
        if {"model2vec", "model2vec-int8"} <= set(self.formats):
            raise ValueError("model2vec and model2vec-int8 write the same files, so choose one")
        return self


class GateSettings(Section):
    max_junk: Annotated[float, Reaches(Effect.RELEASE, "delivery")] = Field(0.05, ge=0, le=1)
    """The largest share of a file's new text that may show one sign of junk. 1 turns the `delivery` gate off."""
    max_loss: float = Field(0.4, ge=0, le=1)
    """The largest share of production's tokens, words or word order that a new version may lose."""
    max_held_out_drop: float = Field(3.0, ge=0)
    """The points by which the prediction of held-out text may fall, beyond its noise."""
    max_score_drop: float = Field(2.0, ge=0)
    """The points by which a benchmark's score may fall, beyond its noise."""
    max_consumer_loss: Annotated[float, Reaches(Effect.RELEASE, "stabilise")] = Field(1.5, ge=0)
    """The points of accuracy that a classifier on the space's first version may lose. Words move no further."""
    min_neighbors: float = Field(0.5, ge=0, le=1)
    """The share of words' ten nearest that must still be among their thirty nearest."""


class Settings(Section):
    recipe: Annotated[Literal["fused", "cbow", "skipgram", "svd", "conec"], Reaches(Effect.LEARNING, "train")] = "fused"
    """`fused` joins CBOW, counts and word form. `conec` is Horn's context encoder. The others stand alone."""
    dim: Annotated[int, Reaches(Effect.LEARNING, "svd", "train")] = Field(200, ge=1, le=4096)
    """The length of a vector."""
    base: Annotated[MaybeName, Reaches(Effect.LEARNING)] = None
    """Knowledge to start from: a sentence-transformers name or folder, or a lexloom model. `""` turns it off."""
    base_revision: Annotated[MaybeName, Reaches(Effect.LEARNING)] = None
    """The revision of `base`, which a run pins and refreshes keep. `""` takes the present one."""
    base_tokens: Annotated[int, Reaches(Effect.RETRAINING, "passages")] = Field(1_000_000, ge=1000)
    """The most tokens of the corpus for `base` to encode. A larger corpus is sampled."""
    seed: Annotated[int, Reaches(Effect.RETRAINING, "svd", "train", "texts")] = Field(1, ge=0, lt=2**32)
    """Seeds all that is random. With `threads` 1, a seed always gives the same bytes."""
    checkpoint_seconds: Annotated[float, Reaches(Effect.NONE, "train", "base")] = Field(10, ge=0)
    """The least time between two checkpoints of training, which are taken at the end of an epoch."""
    # The stage `read` gets these with its files, since each source may have its own.
    corpus: Annotated[CorpusSettings, Reaches(Effect.TEXT)] = Field(default_factory=CorpusSettings)
    sources: Annotated[tuple[SourceSettings, ...], Reaches(Effect.TEXT)] = ()
    """Parts of the corpus, each with a `path`, and perhaps a `name`, a `weight` and its own `corpus` settings."""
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
        values["corpus"] |= {key: hidden for key in ("query", "where") if values["corpus"][key]}
        values["sources"] = hidden if self.sources else []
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
