"""An HTTP server on 127.0.0.1 that answers programs, and no web page."""

import socket
import threading

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_OWN_NAMES = ("127.0.0.1", "localhost")


class Listener:
    """Port 0 means any that is free. Raises OSError if the port cannot be used."""

    def __init__(self, app: ASGIApp, port: int = 0) -> None:
        self._app = app
        self._socket = socket.create_server(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        config = uvicorn.Config(
            self._serve, interface="asgi3", http="httptools", ws="none", lifespan="off", log_level="critical"
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[self._socket]], daemon=True)
        self.endpoint = f"http://127.0.0.1:{self._socket.getsockname()[1]}"

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._server.should_exit = self._server.force_exit = True

    def join(self) -> None:
        self._thread.join(timeout=10)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if _is_from_a_page(Headers(scope=scope)):
            app = refusal("The local warehouse answers no web page, and only to the names 127.0.0.1 and localhost.")
        await app(scope, receive, send)


def refusal(message: str) -> JSONResponse:
    """In the form of BigQuery's errors, with a reason that Google's client does not retry."""
    errors = [{"reason": "accessDenied", "message": message}]
    return JSONResponse({"error": {"code": 403, "message": message, "errors": errors}}, 403)


def _is_from_a_page(headers: Headers) -> bool:
    """Only browsers send these two headers. A site that points its own name at 127.0.0.1 shows in Host."""
    host = headers.get("host", "").partition(":")[0].lower()
    return "origin" in headers or "sec-fetch-site" in headers or host not in _OWN_NAMES
