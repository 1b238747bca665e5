import subprocess
import sys

import pytest

from replydesk.domain.errors import PermanentError, TransientError
from replydesk.domain.outcomes import Reason
from replydesk.domain.settings import Provider
from replydesk.domain.usage import counting_tokens
from replydesk.llm.embedding import make_embedder
from tests.support.model_servers import BedrockServer, Drop, HttpError, OpenAIServer, Raw, Slow


@pytest.fixture(params=[OpenAIServer, BedrockServer])
def server(request):
    with request.param() as server:
        yield server
        assert server.refused == []


def embedder_for(server, **settings):
    return make_embedder(server.provider(embedding=True, **settings))


def test_each_text_gets_its_own_vector_and_tokens_add_up(server):
    embedder = embedder_for(server)
    texts = [f"passage number{number}x w{number:03}" for number in range(35)]
    with counting_tokens("retrieve") as spent:
        vectors = embedder.get_text_embedding_batch(texts)
        before = spent[0].tokens_in
        assert vectors[34] == embedder.get_query_embedding(texts[34]) != vectors[0]
    assert 0 < before < spent[0].tokens_in


@pytest.mark.parametrize("text", ["", " \n", "語" * 60_000, "a\ud800b"], ids=["empty", "blank", "huge", "surrogate"])
def test_a_text_that_the_service_would_refuse_is_made_to_fit(server, text):
    assert any(embedder_for(server).get_query_embedding(text))


@pytest.mark.parametrize(
    "step",
    [
        *(HttpError(429), HttpError(500), HttpError(503), Drop()),
        *(Raw("<html>Sign in</html>", "text/html"), Raw(""), Raw({}), Raw([1]), Raw({"data": 1, "embedding": 1})),
        *([], [[]], [[0.0, 0.0]], [["x"]], [[None]], ["123"]),
    ],
    ids=repr,
)
def test_a_failure_or_nonsense_is_a_transient_error_after_one_request(server, step):
    server.always("embed", step)
    with pytest.raises(TransientError) as error:
        embedder_for(server).get_query_embedding("refund")
    assert (error.value.reason, len(server.requests)) == (Reason.MODEL_ERROR, 1)


def test_a_slow_server_is_given_up_on(server):
    server.always("embed", Slow(30))
    with pytest.raises(TransientError, match="raise `timeout`"):
        embedder_for(server, timeout=0.1).get_query_embedding("refund")


def test_a_change_of_dimensions_is_an_error(server):
    embedder = embedder_for(server)
    embedder.get_query_embedding("refund")
    server.script("embed", [[1.0, 2.0]])
    with pytest.raises(TransientError, match="different lengths"):
        embedder.get_query_embedding("refund")


@pytest.mark.parametrize("status", [400, 403, 404])
def test_a_refusal_is_permanent(server, status):
    server.always("embed", HttpError(status))
    with pytest.raises(PermanentError):
        embedder_for(server).get_query_embedding("refund")


def test_vectors_are_matched_to_texts_by_index():
    with OpenAIServer() as server:
        server.script("embed", Raw({"data": [{"index": 1, "embedding": [2]}, {"index": 0, "embedding": [1]}]}))
        assert embedder_for(server).get_text_embedding_batch(["a", "b"]) == [[1], [2]]


def test_bedrock_defaults_to_titan_and_honours_botocores_endpoint_variable(monkeypatch):
    with BedrockServer() as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", server.url)
        embedder = make_embedder(Provider(provider="bedrock"))
        assert len(embedder.get_query_embedding("refund")) == 1024
        assert server.requests[0].model == embedder.model_name == "amazon.titan-embed-text-v2:0"


def test_embedding_loads_no_chat_or_search_library():
    code = (
        "import sys, replydesk.llm.embedding;"
        "sys.exit(any(name.startswith(('openai', 'llama_index', 'chromadb')) for name in sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
