# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs a command while listening on /dev/log, and adds what arrives to the file "syslog".

Usage: syslog-daemon.py datagram|stream|stalled|absent COMMAND...

It needs a mount namespace of its own with an empty /dev, and refuses a /dev/log that exists.
"""

import os
import socket
import subprocess
import sys

PATH = "/dev/log"
kind, command = sys.argv[1], sys.argv[2:]
if os.path.lexists(PATH):
    sys.exit(f"{PATH} is not ours")

server = socket.socket(socket.AF_UNIX,
                       socket.SOCK_STREAM if kind == "stream" else socket.SOCK_DGRAM)
server.settimeout(0.05)
if kind != "absent":
    server.bind(PATH)
if kind == "stream":
    server.listen()
if kind == "stalled":
    while True:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as filler:
            try:
                filler.sendto(b"filler", socket.MSG_DONTWAIT, PATH)
            except BlockingIOError:
                break


def receive():
    if kind == "datagram":
        return server.recv(65536) + b"\n"
    with server.accept()[0] as client:
        return client.makefile("rb").read().replace(b"\0", b"\n")


with subprocess.Popen(["timeout", "120", *command]) as child, open("syslog", "ab") as log:
    while kind in ("datagram", "stream"):
        ended = child.poll() is not None
        try:
            log.write(receive())
        except socket.timeout:
            if ended:
                break
sys.exit(child.returncode)
