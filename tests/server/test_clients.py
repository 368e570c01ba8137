"""The real clients of OpenAI and LangChain, against a real server."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np
import openai
import pytest
import tiktoken
from langchain_openai import OpenAIEmbeddings

import lexloom

from support.copies import copy_version
from support.corpora import sentences
from support.serving import serving


def official(server):
    return openai.OpenAI(base_url=f"{server.base_url}/v1", api_key="none")


def vectors(reply):
    return [row.embedding for row in reply.data]


@pytest.fixture
def langchain(server, monkeypatch):
    """Gives a client with any options. Its token ids are bytes, since tiktoken would download its own encoding."""
    ranks = {bytes([byte]): byte for byte in range(256)}
    encoding = tiktoken.Encoding("bytes", pat_str=r"\S+|\s+", mergeable_ranks=ranks, special_tokens={})
    monkeypatch.setitem(tiktoken.registry.ENCODINGS, "cl100k_base", encoding)
    monkeypatch.setattr(tiktoken.registry, "_find_constructors", lambda: pytest.fail("It wants another encoding."))
    monkeypatch.setenv("LANGSMITH_TRACING_V2", "false")
    return lambda **options: OpenAIEmbeddings(
        model="model", base_url=f"{server.base_url}/v1", api_key="none", **options
    )


def test_the_official_client(server, published):
    client, model = official(server), published.load()
    texts = ["The fruit of the river", "", "metalish 苹果"]
    for options in {}, {"encoding_format": "float"}:
        reply = client.embeddings.create(model="model", input=texts, **options)
        np.testing.assert_allclose(vectors(reply), model.encode(texts), atol=1e-6)
    assert (reply.model, reply.space, reply.usage.total_tokens) == ("model@1", model.space, 7)
    assert len(client.embeddings.create(model="model@1", input="fruit", dimensions=5).data[0].embedding) == 5
    with pytest.raises(openai.NotFoundError):
        client.embeddings.create(model="model@9", input="fruit")


def test_every_listed_model_can_be_retrieved_and_used(trained):
    copy_version(trained)
    lexloom.alias("model@1", "ads", trained.store)
    with serving(trained) as server:
        client = official(server)
        listed = list(client.models.list())
        assert [(each.id, each.version) for each in listed] == [
            *(("model", 1), ("model@latest", 2), ("model@production", 1)),
            *(("model@ads", 1), ("model@2", 2), ("model@1", 1)),
        ]
        for each in listed:
            assert client.models.retrieve(each.id) == each
            reply = client.embeddings.create(model=each.id, input="fruit")
            assert (reply.version, len(vectors(reply)[0])) == (each.version, each.dim)
        first = openai.types.Model.model_validate(listed[0].to_dict())
        assert first.created == datetime.fromisoformat(trained.load().manifest.created).timestamp()
        for name in "other", "model@9", "model@nightly", "owner/model":
            with pytest.raises(openai.NotFoundError):
                client.models.retrieve(name)
        (trained.store / "model/aliases/ads/1.json").write_text("damaged")
        assert [each.id for each in client.models.list()] == ["model", "model@1"]


def test_a_folder_lists_only_its_own_version(published):
    with serving(published, model=published.store / "model/versions/1") as server:
        assert [each.id for each in official(server).models.list()] == ["model", "model@1"]


def test_requests_at_the_same_time_each_get_their_own_pooling(server, published):
    client, model, texts = official(server), published.load(), sentences(5)
    poolings = [None, "weighted", "common", "mean", "max"] * 8

    def ask(pooling):
        return vectors(client.embeddings.create(model="model", input=texts, extra_body={"pooling": pooling}))

    with ThreadPoolExecutor(10) as pool:
        for pooling, found in zip(poolings, pool.map(ask, poolings), strict=True):
            np.testing.assert_allclose(found, model.encode(texts, pooling), atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"dimensions": 5}, {"extra_body": {"pooling": "max"}}])
def test_the_reply_lists_the_texts_with_no_usable_word(server, options):
    client = official(server)
    reply = client.embeddings.create(model="model", input=["", "fruit", "?!", "fruitish", "ψωξ"], **options)
    assert reply.empty == [0, 2, 4] == [row.index for row in reply.data if not any(row.embedding)]
    assert client.embeddings.create(model="model", input="fruit", **options).empty == []


def test_langchain_can_have_an_error_for_a_text_with_no_usable_word(langchain):
    texts = ["fruit", "?!", "river", ""]
    assert not any(langchain(check_embedding_ctx_length=False).embed_documents(texts)[1])
    strict = langchain(check_embedding_ctx_length=False, model_kwargs={"extra_body": {"on_empty": "error"}})
    with pytest.raises(openai.UnprocessableEntityError, match=r"no usable word at index 1, 3\."):
        strict.embed_documents(texts)
    with pytest.raises(openai.UnprocessableEntityError, match="18, 19 and 980 more"):
        strict.embed_documents([""] * 1000)
    assert any(strict.embed_query("fruit"))


def test_token_ids_get_the_one_option_that_stops_them(server, langchain, published):
    with pytest.raises(openai.UnprocessableEntityError) as refusal:
        langchain().embed_documents(sentences(1000))
    (option,) = re.findall(r"(\w+)=False", refusal.value.body["message"])
    found = asyncio.run(langchain(**{option: False}).aembed_query("fruit"))
    np.testing.assert_allclose(found, published.load().encode("fruit"), atol=1e-6)
    with pytest.raises(openai.UnprocessableEntityError, match="not token ids"):
        official(server).embeddings.create(model="model", input=[1, 2, 3])


def test_langchains_default_batch_of_its_default_chunks(server, langchain, published):
    """Its splitters cut at 4,000 characters, and a Chinese one takes three bytes."""
    english, chinese = " ".join(sentences(100)), "苹果很好吃，河水很清。" * 400
    texts = [(english if at % 4 else chinese)[at % 97 :][:4000] for at in range(1000)]
    found = langchain(check_embedding_ctx_length=False).embed_documents(texts)
    np.testing.assert_allclose(found, published.load().encode(texts), atol=1e-5)


def test_the_parts_of_a_large_request_add_up(server):
    texts = [*["fruit river " * 5000] * 10, "", "metal"]
    reply = official(server).embeddings.create(model="model", input=texts)
    assert (reply.empty, reply.usage.total_tokens) == ([10], 100_001)


def test_a_batch_that_is_too_large_names_the_option_that_shrinks_it(langchain):
    with pytest.raises(openai.APIStatusError, match="chunk_size") as refusal:
        langchain(check_embedding_ctx_length=False).embed_documents(["fruit " * 6000] * 1000)
    assert refusal.value.status_code == 413
