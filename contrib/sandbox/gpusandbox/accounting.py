# SPDX-License-Identifier: GPL-2.0-or-later
"""The database and the settings of slurmdbd, for `up --accounting`.

MariaDB reads none of the machine's configuration and opens no port. Its socket
is in a folder that only the sandbox's user can enter, so it needs no password.
"""

import shutil
import socket
from pathlib import Path

from . import control
from .cluster import Cluster, user_name
from .util import program, run, write

PROGRAMS = ("slurmdbd", "mariadbd", "mariadb-install-db")
SERVICES = ("mariadb", "slurmdbd")

# The data is thrown away, so small files and a quick start count for more.
TUNING = ("--innodb-buffer-pool-size=32M", "--innodb-log-file-size=8M",
          "--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=0",
          "--innodb-file-per-table=0", "--innodb-use-native-aio=0",
          "--innodb-stats-persistent=0", "--aria-pagecache-buffer-size=1M",
          "--innodb-autoextend-increment=1", "--key-buffer-size=1M",
          "--debug-no-sync")


def _folder(cluster: Cluster) -> Path:
    return cluster.dir / "database"


def _options(cluster: Cluster, data: str) -> list[str]:
    # A server that starts removes the temporary tables of any other one that
    # shares its tmpdir.
    return ["--no-defaults", f"--datadir={_folder(cluster) / data}",
            f"--tmpdir={_folder(cluster)}", *TUNING]


def slurm_settings(cluster: Cluster) -> dict[str, object]:
    """What slurm.conf needs for it."""
    return {"AccountingStorageType": "accounting_storage/slurmdbd",
            "AccountingStorageHost": cluster.head_address,
            "AccountingStoragePort": cluster.ports["slurmdbd"],
            "AccountingStoragePass": f"{cluster.dir}/run/munge",
            "AccountingStorageTRES": "gres/gpu"}


def slurmdbd_env(cluster: Cluster) -> dict[str, str]:
    """slurmdbd.conf has no setting for the database's socket."""
    return {"MYSQL_UNIX_PORT": f"{_folder(cluster)}/socket"}


def configure(cluster: Cluster) -> None:
    """Writes slurmdbd.conf, and empties the database."""
    folder = _folder(cluster)
    if not folder.exists():
        folder.mkdir(0o700)
        run("mariadb-install-db", *_options(cluster, "empty"),
            "--skip-test-db", "--skip-name-resolve")
    shutil.rmtree(folder / "data", ignore_errors=True)
    shutil.copytree(folder / "empty", folder / "data")
    write(cluster.dir / "slurm/slurmdbd.conf", f"""\
DbdHost=head
DbdAddr={cluster.head_address}
DbdPort={cluster.ports["slurmdbd"]}
CommunicationParameters=NoInAddrAny
SlurmUser={user_name()}
AuthType=auth/munge
AuthInfo=socket={cluster.dir}/run/munge
PidFile={cluster.dir}/slurm/spool/slurmdbd.pid
LogFile=/dev/null
StorageType=accounting_storage/mysql
StorageHost=localhost
StorageUser=root
""", 0o600)


def _accepts(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


def start_mariadb(cluster: Cluster) -> None:
    path = _folder(cluster) / "socket"
    control.ask(cluster, "start", "mariadb", [
        program("mariadbd"), *_options(cluster, "data"), f"--socket={path}",
        f"--user={user_name()}", "--skip-networking", "--skip-grant-tables"],
        {})
    control.wait_for(cluster, ["mariadb"], "MariaDB", lambda: _accepts(path))
