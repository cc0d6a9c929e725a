"""Unsecured JSON web tokens, and a mock token endpoint on loopback."""

import json
import threading
import time
from base64 import b64decode, urlsafe_b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, unquote_plus

CLIENT_SECRET = "correct:horse+battery"


def create_token(principal, lifetime_s=3600):
    """Return a token that Kafka's default OAUTHBEARER validator accepts until it expires."""
    parts = ({"alg": "none"}, {"sub": principal, "exp": time.time() + lifetime_s})
    return "".join(
        urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts
    )


class TokenHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        credentials = b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        client_id, client_secret = map(unquote_plus, credentials.split(":"))
        self.server.forms.append(form)
        if self.server.response:
            status, body = self.server.response
        elif client_secret == CLIENT_SECRET:
            status, body = 200, {"access_token": create_token(client_id), "expires_in": 3600}
        else:
            status, body = 401, {"error": "invalid_client", "error_description": client_secret}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def serve_tokens(context=None):
    """Yield the server. It records `forms`, and `response` overrides its (status, body)."""
    with HTTPServer(("127.0.0.1", 0), TokenHandler) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.url = f"{'https' if context else 'http'}://127.0.0.1:{server.server_port}/token"
        server.forms = []
        server.response = None
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
