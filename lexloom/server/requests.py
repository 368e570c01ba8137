"""What a request may hold."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic_core import PydanticCustomError

from lexloom.model.sentences import Pooling
from lexloom.search.ranking import Method

MAX_TEXTS, MAX_TEXT, MAX_QUERY, MAX_WORD, MAX_K = 2048, 2_000_000, 20_000, 200, 1000

# JSON can hold half a character, which does not encode.
Text = Annotated[str, Field(max_length=MAX_TEXT), AfterValidator(lambda text: text.encode().decode())]


def _as_texts(value: object) -> object:
    """OpenAI also takes token ids, for one text or several. They are its tokeniser's, and mean nothing here."""
    match value:
        case str():
            return [value]
        case [int(), *_] | [[int(), *_], *_]:
            advice = "Send text, not token ids. With LangChain's OpenAIEmbeddings, set check_embedding_ctx_length=False"
            raise PydanticCustomError("token_ids", advice)
    return value


class Pinnable(BaseModel):
    model_config = ConfigDict(extra="forbid")  # or a misspelt pin would pass unnoticed
    version: int | None = Field(None, ge=1, le=10**9)
    space: str | None = Field(None, description="Refuse to answer from any other space.")


class EmbeddingsRequest(Pinnable):
    input: Annotated[list[Text], Field(min_length=1, max_length=MAX_TEXTS), BeforeValidator(_as_texts)]
    model: str | None = Field(None, max_length=MAX_WORD, description="NAME, NAME@3 or NAME@ALIAS")
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: int | None = Field(None, ge=1)
    pooling: Pooling | None = Field(None, description="Unset: the space's default.")
    on_empty: Literal["zeros", "error"] = Field("zeros", description="What a text with no usable word gives.")
    user: str | None = None


class NeighborsRequest(Pinnable):
    word: str = Field(min_length=1, max_length=MAX_WORD)
    k: int = Field(10, ge=1, le=MAX_K)
    phrases: bool | None = Field(None, description="List phrases too. Unset: only if the query is one.")


class SearchRequest(Pinnable):
    query: str = Field(min_length=1, max_length=MAX_QUERY)
    k: int = Field(10, ge=1, le=MAX_K)
    method: Method = "hybrid"
