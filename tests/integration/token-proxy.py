# SPDX-License-Identifier: GPL-2.0-or-later
"""token-proxy.py URL TOKEN PORT-FILE: passes on the GETs with that token."""

import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

URL, TOKEN, PORT_FILE = sys.argv[1:]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            self.send_error(403)
            return
        with build_opener(ProxyHandler({})).open(URL + self.path) as reply:
            self.send_response(reply.status)
            self.end_headers()
            self.wfile.write(reply.read())


with HTTPServer(("127.0.0.1", 0), Handler) as server:
    Path(PORT_FILE).write_text(str(server.server_port))
    server.serve_forever()
