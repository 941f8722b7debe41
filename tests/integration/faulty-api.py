# SPDX-License-Identifier: GPL-2.0-or-later
"""An API server on loopback that fails as the first word of the path says, which a real one cannot
be made to. Usage: faulty-api.py PORT-FILE LOG"""
import http.server
import json
import pathlib
import sys
import time

LOG = pathlib.Path(sys.argv[2])


def page(token=None, items=0):
    return 200, {"metadata": {"continue": token}, "items": [0] * items}


def status(code):
    return code, {"kind": "Status", "message": "not now"}


def stall():
    time.sleep(30)
    return page()


class Faulty(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        with LOG.open("a") as log:
            print(self.path, file=log)
        count = len(LOG.read_text().splitlines())
        code, body = {
            "busy-once": lambda: status(429) if count == 1 else page(),
            "busy": lambda: status(429),
            "expires": lambda: status(410) if "continue=" in self.path else page("next"),
            "repeats": lambda: page("same"),
            "endless": lambda: page(str(count)),
            "huge": lambda: page("x" * (65 << 20)),
            "many": lambda: page(items=500001),
            "stalls": stall,
        }[self.path.split("/")[1]]()
        self.send_response(code)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Faulty)
pathlib.Path(sys.argv[1]).write_text(str(server.server_port))
server.serve_forever()
