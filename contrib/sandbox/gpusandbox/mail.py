# SPDX-License-Identifier: GPL-2.0-or-later
"""Starts the SMTP server, and keeps and shows what it receives.

Message N is mail/N.eml, byte for byte as sent. N.json has it decoded, with
its envelope.
"""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional

from . import control
from .cluster import Cluster
from .util import SOURCE, run, write


@dataclass
class Behaviour:
    tls: Optional[str] = None
    login: Optional[str] = None
    refuse: list[str] = field(default_factory=list)
    stall: Optional[str] = None


def launch(cluster: Cluster, behaviour: Behaviour) -> None:
    """Replaces the server, without waiting for the new one."""
    folder = cluster.dir / "smtp"
    control.stop(cluster, "smtp")
    if behaviour.tls and not (folder / "cert.pem").exists():
        run("openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt",
            "ec_paramgen_curve:prime256v1", "-subj", "/CN=localhost",
            "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1",
            "-keyout", folder / "key.pem", "-out", folder / "cert.pem")
    write(folder / "behaviour.json", json.dumps(vars(behaviour)))
    control.ask(cluster, "start", "smtp", [
        sys.executable, "-B", "-m", "gpusandbox.smtpd", str(cluster.dir),
        str(cluster.ports["smtp"]), json.dumps(vars(behaviour))],
        {"PYTHONPATH": str(SOURCE)})


def wait(cluster: Cluster) -> None:
    control.wait_for(cluster, ["smtp"], "the SMTP server", lambda: (
        control.accepts("127.0.0.1", cluster.ports["smtp"])))


def last_behaviour(cluster: Cluster) -> Behaviour:
    saved = (cluster.dir / "smtp/behaviour.json").read_text()
    return Behaviour(**json.loads(saved))


def messages(folder: Path) -> list[Path]:
    return sorted((folder / "mail").glob("*.eml"), key=lambda p: int(p.stem))


def save(folder: Path, content: bytes, decoded: dict[str, object]) -> None:
    number = 1 + max((int(path.stem) for path in messages(folder)), default=0)
    write(folder / f"mail/{number}.json", json.dumps(decoded) + "\n")
    write(folder / f"mail/{number}.eml",
          content.decode(errors="surrogateescape"))


def as_json(path: Path) -> str:
    return path.with_suffix(".json").read_text()


def show(path: Path) -> str:
    message = json.loads(as_json(path))
    headers = [f"{name}: {value}\n"
               for name, value in message["headers"].items()
               if not name.lower().startswith(("content-", "mime-"))]
    return f"{''.join(headers)}\n{message['body']}"
