# SPDX-License-Identifier: GPL-2.0-or-later
"""OpenSSH's sshd for each node, and the files that its clients need.

nss_wrapper gives each sshd its own passwd file. A login so gets the node's
folder as its home and the shell that the node calls for, and runs none of the
user's own start-up files.
"""

import os
from functools import lru_cache

from .cluster import Cluster, Node, user_name
from .machine import Login
from .util import SYSTEM_PATH, program, run, write

# Made to look like a GPU and like a failure, and to lack a final newline.
NOISE = ("printf 'Welcome!\\nGPU 9: reserved (UUID: GPU-9)\\nQuota: 91%%'\n"
         "printf 'warning: idle logins end after a timeout' >&2\n")


def configure(cluster: Cluster) -> None:
    folder = cluster.dir / "ssh"
    folder.mkdir()
    if os.getuid() == 0:
        # sshd's empty chroot, which its service would otherwise make.
        os.makedirs("/run/sshd", 0o755, exist_ok=True)
    for key in ("id_ed25519", "host_key", "other_host_key"):
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "sandbox",
            "-f", folder / key)
    write(folder / "group", f"sandbox:x:{os.getgid()}:\n")
    write(folder / "banner", "This system is for authorised users only.\n")
    write(folder / "addresses",
          "".join(f"{node.address}\n" for node in cluster.nodes))
    write(folder / "config", f"""\
User {user_name()}
Port {cluster.ports["ssh"]}
IdentityFile {folder}/id_ed25519
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile {folder}/known_hosts
GlobalKnownHostsFile /dev/null
StrictHostKeyChecking yes
UpdateHostKeys no
KexAlgorithms curve25519-sha256
BatchMode yes
""")


def write_known_hosts(cluster: Cluster) -> None:
    key = (cluster.dir / "ssh/host_key.pub").read_text()
    port = cluster.ports["ssh"]
    write(cluster.dir / "ssh/known_hosts", "".join(
        f"[{node.name}]:{port},[{node.address}]:{port} {key}"
        for node in cluster.nodes))


def configure_node(cluster: Cluster, node: Node, login: Login) -> None:
    folder, home = cluster.dir / "ssh", cluster.home(node)
    shell = program(login.shell) if login.shell else "/bin/sh"
    if login.noisy or login.interrupted:
        write(home / "login", f"#!/bin/sh\n{NOISE * login.noisy}"
              f'export SANDBOX_SSHD=$PPID\nexec {shell} "$@"\n', 0o755)
        shell = f"{home}/login"
    write(home / "passwd",
          f"{user_name()}:x:{os.getuid()}:{os.getgid()}::{home}:{shell}\n"
          "sshd:x:65534:65534::/run/sshd:/bin/false\n")
    write(home / "sshd_config", f"""\
HostKey {folder}/{"other_host_key" if login.new_host_key else "host_key"}
AuthorizedKeysFile {"none" if login.rejects else folder / "id_ed25519.pub"}
AuthenticationMethods publickey
Banner {folder / "banner" if login.noisy else "none"}
StrictModes no
SetEnv PATH={home}/bin:{SYSTEM_PATH} GPU_CHECKER_SYSROOT={home}
""")


@lru_cache(maxsize=None)
def _sshd() -> str:
    return program("sshd")


def server_command(cluster: Cluster,
                   node: Node) -> tuple[list[str], dict[str, str]]:
    """The arguments and environment of sshd for one connection."""
    home = cluster.home(node)
    return ([_sshd(), "-i", "-f", f"{home}/sshd_config",
             "-E", f"{cluster.dir}/log/sshd.log"],
            {"LD_PRELOAD": "libnss_wrapper.so",
             "NSS_WRAPPER_PASSWD": f"{home}/passwd",
             "NSS_WRAPPER_GROUP": f"{cluster.dir}/ssh/group"})
