"""Tests the tokens, the Host and Origin checks, and the validation of requests."""

from dataclasses import replace
from urllib.error import HTTPError

import pytest
from typer.testing import CliRunner

from tests.support.gateway_server import GatewayServer
from touchline.cli import app
from touchline.operators.errors import InputError
from touchline.streams.gateway.http.auth import Access

ACCESS = Access(view_token="v" * 16, control_token="c" * 16)


def fetch_status(gateway, path, method="GET", body=None, **headers):
    try:
        gateway.call(path, method, body, **headers)
    except HTTPError as error:
        return error.status
    return 200


def test_tokens_grant_only_their_permission(short_match, tmp_path):
    with GatewayServer(short_match, tmp_path, ACCESS, played_s=1) as gateway:
        package_key = replace(ACCESS, secret=gateway.state_store.state.secret).package_key
        for token, view_status, control_status in [
            ("", 401, 401),
            ("é", 401, 401),
            (ACCESS.view_token, 200, 401),
            (package_key, 200, 401),
            (ACCESS.control_token, 200, 200),
        ]:
            headers = {"Authorization": f"Bearer {token}"}
            for path in ("api/matches", "api/matches/match", "vmix/pass.json"):
                assert fetch_status(gateway, path, **headers) == view_status
            for method, path in [("GET", "api/desk"), ("POST", "api/take/space?match=match")]:
                assert fetch_status(gateway, path, method, **headers) == control_status
        for path in ("ws", "ws/air", "packages/ograf.zip"):
            assert fetch_status(gateway, path) == 401
        assert fetch_status(gateway, "api/matches", "HEAD") == 401


@pytest.mark.parametrize(
    "headers", [{"Origin": "null"}, {"Origin": "http://other.example"}, {"Host": "other.example"}]
)
def test_request_from_another_site_is_forbidden(shared_gateway, headers):
    assert fetch_status(shared_gateway, "api/matches", **headers) == 403
    assert fetch_status(shared_gateway, "api/clear", "POST", **headers) == 403


def test_get_request_cannot_take_a_graphic(shared_gateway):
    assert fetch_status(shared_gateway, "api/take/space") == 405


def test_non_loopback_host_requires_tokens():
    no_tokens = dict.fromkeys(["TOUCHLINE_VIEW_TOKEN", "TOUCHLINE_CONTROL_TOKEN"])
    with pytest.raises(InputError, match="TOUCHLINE_VIEW_TOKEN"):
        CliRunner(env=no_tokens).invoke(app, ["demo", "--host", "0.0.0.0"], catch_exceptions=False)


def test_invalid_request_is_rejected_and_changes_nothing(shared_gateway):
    for changes in ({"delay_s": 61}, {"delay": 1}, {"home_colour": "url(x)"}, [1]):
        assert fetch_status(shared_gateway, "api/setup", "PATCH", changes) == 400
    assert fetch_status(shared_gateway, "api/words", "PUT", {"Unknown phrase": "x"}) == 400
    assert fetch_status(shared_gateway, "ws?kinds=frame,unknown") == 400
    assert fetch_status(shared_gateway, "api/take/space?match=other", "POST") == 404
    assert shared_gateway.call("api/desk", "GET")["setup"]["delay_s"] == 0
