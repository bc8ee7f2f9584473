"""A relay on 127.0.0.1 between dbt and the local warehouse, which records statements, and can deny or answer."""

import json
import re
import threading
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    path: str
    sql: str
    body: dict

    @property
    def node(self):
        """The name of the dbt node that sent it, from dbt's query comment."""
        found = re.search(r'"node_id": "\w+\.\w+\.(\w+)', self.sql)
        return found and found[1]


class Relay(ThreadingHTTPServer):
    def __init__(self, endpoint, intercept):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream, self.intercept, self.statements = endpoint.removeprefix("http://"), intercept, []
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        content = json.loads(body or "{}")
        sql = content.get("configuration", {}).get("query", {}).get("query", "")
        request = Request(self.command, self.path.split("?")[0], sql, content)
        self.server.statements += [request] if sql else []
        status = self.server.intercept(request)
        if isinstance(status, dict):
            status, answer = 200, json.dumps(status).encode()
        elif status:
            error = {"code": status, "message": "Denied by the relay", "reason": "accessDenied"}
            answer = json.dumps({"error": error | {"errors": [error]}}).encode()
        else:
            upstream = HTTPConnection(self.server.upstream)
            upstream.request(self.command, self.path, body, {"Content-Type": "application/json"})
            response = upstream.getresponse()
            status, answer = response.status, response.read()
            upstream.close()
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_POST = do_PATCH = do_DELETE = relay

    def log_message(self, *_):
        pass
