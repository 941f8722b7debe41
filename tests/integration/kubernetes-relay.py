# SPDX-License-Identifier: GPL-2.0-or-later
"""Stands for the cluster's network: whatever pod the API server calls, it gets that port on
loopback. Endpoints may not name 127.0.0.1 themselves. Usage: kubernetes-relay.py SOCKET PORT"""
import select
import socket
import socketserver
import sys


class Tunnel(socketserver.StreamRequestHandler):
    def handle(self):
        target = self.rfile.readline().split()[1]
        while self.rfile.readline().strip():
            pass
        if not target.endswith(b":" + sys.argv[2].encode()):
            self.wfile.write(b"HTTP/1.1 502 nothing listens at " + target + b"\r\n\r\n")
            return
        with socket.create_connection(("127.0.0.1", int(sys.argv[2]))) as pod:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {pod: self.request, self.request: pod}
            while True:
                source = select.select(list(other), [], [])[0][0]
                data = source.recv(65536)
                if not data:
                    return
                other[source].sendall(data)


socketserver.ThreadingUnixStreamServer(sys.argv[1], Tunnel).serve_forever()
