"""A webhook on loopback that receives alerts."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

TOKEN = "s3cret-token"


@contextmanager
def webhook():
    """`url` is for Apprise, and `taken()` gives the messages since its last call. With no `status`, it hangs."""
    received, closing = [], threading.Event()
    hook = SimpleNamespace(status=200, taken=lambda: [received.pop(0) for _ in list(received)])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            if hook.status is None:
                closing.wait()
            else:
                self.send_response(hook.status)
                self.end_headers()

        def log_message(self, *parts):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        hook.url = f"json://127.0.0.1:{server.server_port}/{TOKEN}"
        try:
            yield hook
        finally:
            closing.set()
            server.shutdown()
