# SPDX-License-Identifier: GPL-2.0-or-later
"""Takes webhook posts on loopback for two minutes, in the working directory.

It writes its port to "port" and each post as a line of "posts", and answers
503 while a file "refuse" exists.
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
        self.send_response(200 if taken else 503)
        self.end_headers()


signal.alarm(120)
server = HTTPServer(("127.0.0.1", 0), Handler)
Path("port").write_text(str(server.server_port))
server.serve_forever()
