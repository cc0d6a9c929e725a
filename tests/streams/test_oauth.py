import asyncio

import pytest

from tests.support.oauth import CLIENT_SECRET, serve_tokens
from tests.support.processes import find_free_port
from touchline.operators.errors import InputError
from touchline.streams.kafka.oauth import TokenError
from touchline.streams.kafka.security import Security

CLIENT = {
    "SASL": "oauthbearer",
    "OAUTH_TOKEN_URL": "https://127.0.0.1/token",
    "OAUTH_CLIENT_ID": "feed",
    "OAUTH_CLIENT_SECRET": CLIENT_SECRET,
}


@pytest.fixture
def load_security(monkeypatch):
    def load_from_variables(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"TOUCHLINE_KAFKA_{name}", value)
        return Security.from_environment()

    return load_from_variables


@pytest.fixture
def endpoint():
    with serve_tokens() as server:
        yield server


def get_token(security):
    return asyncio.run(security.token_provider.token())


def test_token_file_is_read_for_every_connection(load_security, tmp_path):
    path = tmp_path / "token"
    security = load_security(SASL="OAUTHBEARER", TOKEN_FILE=str(path))
    with pytest.raises(TokenError, match="cannot read TOUCHLINE_KAFKA_TOKEN_FILE"):
        get_token(security)
    for token in ("first", "second"):
        path.write_text(f"{token}\n")
        assert get_token(security) == token
    path.write_text("")
    with pytest.raises(TokenError, match="is empty"):
        get_token(security)


def test_token_is_cached_until_near_expiry_and_during_an_outage(
    load_security, endpoint, monkeypatch, caplog
):
    security = load_security(
        **CLIENT | {"TLS": "off", "OAUTH_TOKEN_URL": endpoint.url, "OAUTH_SCOPE": "kafka write"}
    )

    def get_token_at(time_s, status, token):
        monkeypatch.setattr("touchline.streams.kafka.oauth.monotonic", lambda: time_s)
        endpoint.response = status, {"access_token": token, "expires_in": "100"}
        return get_token(security), len(endpoint.forms)

    assert get_token_at(0, 200, "secret-1") == ("secret-1", 1)
    assert get_token_at(79, 200, "secret-2") == ("secret-1", 1)
    assert get_token_at(81, 200, "secret-2") == ("secret-2", 2)
    assert get_token_at(170, 503, "secret-3") == ("secret-2", 3)
    assert get_token_at(170.5, 503, "secret-3") == ("secret-2", 3)
    with pytest.raises(TokenError, match="HTTP 503"):
        get_token_at(182, 503, "secret-3")
    assert get_token_at(184, 200, "secret-3") == ("secret-3", 5)
    assert endpoint.forms[0] == {"grant_type": "client_credentials", "scope": "kafka write"}
    assert "cannot refresh the OAuth token" in caplog.text
    assert "secret-" not in caplog.text + repr(security)


@pytest.mark.parametrize(
    ("response", "cause", "is_retriable"),
    [
        ((401, {}), "HTTP 401 for client 'feed'", False),
        ((429, {}), "HTTP 429", True),
        ((200, {"token": "x"}), "JSON with an access_token", False),
        (None, "cannot reach the token endpoint at 127.0.0.1", True),
    ],
)
def test_endpoint_failure_is_named(load_security, endpoint, response, cause, is_retriable):
    endpoint.response = response
    url = endpoint.url if response else f"http://127.0.0.1:{find_free_port()}/token"
    with pytest.raises(TokenError, match=cause) as raised:
        get_token(load_security(**CLIENT | {"TLS": "off", "OAUTH_TOKEN_URL": url}))
    assert raised.value.retriable == is_retriable


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"SASL": "OAUTHBEARER"}, "needs TOUCHLINE_KAFKA_TOKEN"),
        ({"TOKEN": "horse"}, "needs TOUCHLINE_KAFKA_SASL=OAUTHBEARER"),
        (CLIENT | {"TOKEN": "horse"}, "not both"),
        (CLIENT | {"OAUTH_CLIENT_ID": ""}, "needs .*OAUTH_CLIENT_ID"),
        (CLIENT | {"OAUTH_TOKEN_URL": "http://127.0.0.1/token"}, "must be https"),
        (CLIENT | {"OAUTH_TOKEN_URL": "https://feed:horse@127.0.0.1/token"}, "must be https"),
    ],
)
def test_invalid_oauth_settings_are_refused(load_security, variables, cause):
    with pytest.raises(InputError, match=cause) as raised:
        load_security(**variables)
    assert "horse" not in str(raised.value)
