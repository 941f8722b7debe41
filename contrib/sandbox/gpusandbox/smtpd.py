# SPDX-License-Identifier: GPL-2.0-or-later
"""The SMTP server's process: aiosmtpd, saving each message as a file.

Usage: python3 -m gpusandbox.smtpd FOLDER PORT BEHAVIOUR-AS-JSON
"""

import asyncio
import email.policy
import json
import ssl
import sys
from pathlib import Path
from typing import Any

from aiosmtpd.smtp import SMTP, AuthResult

from .mail import Behaviour, save


def decode(content: bytes) -> dict[str, object]:
    """A message as a mail reader sees it, with any defects in its form."""
    message: Any = email.message_from_bytes(content,
                                            policy=email.policy.default)
    text = message.get_body(("plain",))
    defects = [defect for part in (*message.walk(), *message.values())
               for defect in part.defects]
    return {"headers": {name: str(value) for name, value in message.items()},
            "body": text.get_content().replace("\r\n", "\n") if text else "",
            "defects": [type(defect).__name__ for defect in defects]}


class Handler:
    """aiosmtpd calls handle_COMMAND for each SMTP command."""

    def __init__(self, folder: Path, behaviour: Behaviour) -> None:
        self.folder = folder
        self.behaviour = behaviour

    async def reach(self, stage: str) -> None:
        if stage == self.behaviour.stall:
            await asyncio.Event().wait()

    def authenticate(self, _server: SMTP, _session: Any, _envelope: Any,
                     _mechanism: str, given: Any) -> AuthResult:
        login = (given.login + b":" + given.password).decode(errors="replace")
        return AuthResult(success=login == self.behaviour.login, handled=False)

    async def handle_RCPT(self, _server: SMTP, _session: Any, envelope: Any,
                          address: str, _options: list[str]) -> str:
        await self.reach("rcpt")
        if address in self.behaviour.refuse:
            return f"550 5.1.1 <{address}>: no such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server: Any, session: Any,
                          envelope: Any) -> str:
        content = envelope.original_content
        save(self.folder, content, {"envelope": {
            "from": envelope.mail_from,
            "to": envelope.rcpt_tos,
            "tls": bool(server.transport.get_extra_info("ssl_object")),
            "login": bool(session.authenticated)}} | decode(content))
        await self.reach("data")
        return "250 OK"

    async def handle_QUIT(self, *_: object) -> str:
        await self.reach("quit")
        return "221 Bye"


async def serve(folder: Path, port: int, behaviour: Behaviour) -> None:
    handler = Handler(folder, behaviour)
    context = None
    if behaviour.tls:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "smtp/cert.pem",
                                folder / "smtp/key.pem")

    def session() -> asyncio.BaseProtocol:
        if behaviour.stall == "greeting":
            return asyncio.Protocol()
        # Without TLS a login is still offered, to catch a client that would
        # send its password unencrypted.
        starttls = behaviour.tls == "starttls"
        protocol: asyncio.BaseProtocol = SMTP(
            handler, hostname="localhost", enable_SMTPUTF8=True,
            tls_context=context if starttls else None,
            authenticator=handler.authenticate, auth_require_tls=starttls,
            auth_required=bool(behaviour.login))
        return protocol

    server = await asyncio.get_running_loop().create_server(
        session, "127.0.0.1", port,
        ssl=context if behaviour.tls == "smtps" else None)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(Path(sys.argv[1]), int(sys.argv[2]),
                      Behaviour(**json.loads(sys.argv[3]))))
