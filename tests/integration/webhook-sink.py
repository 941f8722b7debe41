# SPDX-License-Identifier: GPL-2.0-or-later
"""Takes webhook posts on loopback for two minutes, in the working directory.

It writes its port to "port", each post as a line of "posts", and its method and
path to "calls". It answers with any file "reply", or 503 while "refuse" exists.
"""

import signal
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        taken = self.headers["Content-Type"] == "application/json" and not Path("refuse").exists()
        if taken:
            with open("posts", "ab") as posts:
                posts.write(body + b"\n")
            with open("calls", "a") as calls:
                print(self.command, self.path, file=calls)
        self.send_response(200 if taken else 503)
        self.end_headers()
        if Path("reply").exists():
            self.wfile.write(Path("reply").read_bytes())

    do_PUT = do_POST


signal.alarm(120)
server = HTTPServer(("127.0.0.1", 0), Handler)
Path("port").write_text(str(server.server_port))
server.serve_forever()
