# SPDX-License-Identifier: GPL-2.0-or-later
"""The command line: options and help."""

import inspect
import os
import sys
from argparse import (REMAINDER, ArgumentParser, ArgumentTypeError, Namespace,
                      RawDescriptionHelpFormatter)
from pathlib import Path
from typing import Any, Callable

from . import cluster, commands
from .machine import ENGINES
from .util import SandboxError

DESCRIPTION = """\
A Slurm cluster on this machine, for trying and testing gpu-checker. MUNGE,
Slurm, sshd and the SMTP server are real, and listen on loopback only. The GPUs
are simulated. It runs as root or as an ordinary user.

  sandbox up --nodes 6
  eval "$(sandbox env)"
  sandbox break gpu02 lost 1
  sandbox break 'gpu[04-05]' xid=79
  gpu-checker sweep
  sinfo -R
  sandbox mail
  sandbox down
"""
EPILOG = """\
NODES is a host list or "all". GPUs count from 0. In the sandbox's folder:

  gpu-checker.ini  a configuration for this cluster, with draining on
  state/, logs/    gpu-checker's state and logs
  mail/            each message as it arrived (N.eml), and decoded (N.json)
  log/             the logs of the daemons
  bin/             stand-ins for dcgmi, gpu_burn and all_reduce_perf, for jobs
  nodes/NODE/      a node's stand-ins, /proc and /sys, and the hook's state/
  ssh/config       for OpenSSH, which cannot resolve the nodes' names:
                   clush -o "-F ssh/config" --hostfile ssh/addresses COMMAND
"""

Adder = Callable[..., ArgumentParser]

# Scripts may still use these.
OLD_NAMES = {"fix": ["mend"]}


def count(word: str) -> int:
    if not word.isdecimal():
        raise ArgumentTypeError(f"{word!r} is not a whole number")
    return int(word)


def _add_up(add: Adder) -> None:
    option = add("up", commands.up).add_argument
    many: dict[str, Any] = {"action": "append", "default": []}
    option("--nodes", type=count, default=4, metavar="N",
           help="how many GPU nodes, named from gpu01 (default: 4)")
    option("--prefix", default="gpu", metavar="ABC",
           help="three letters to name them by, in place of gpu")
    option("--gpus", metavar="[NODES=]N", **many,
           help="GPUs in each node (default: 4); may be repeated")
    option("--cpu-nodes", type=count, default=0, metavar="N",
           help="add nodes without GPUs, named from cpu01")
    option("--mig", metavar="NODES",
           help="split GPU 0 of these nodes into three MIG devices")
    option("--ports", action="store_true",
           help="give each GPU an InfiniBand adapter, and its node an "
           "Ethernet card with one of two ports cabled")
    option("--feature", metavar="NODES=FEATURE", **many,
           help="give nodes a Slurm feature; may be repeated")
    option("--partition", metavar="NAME=NODES", **many,
           help="add a partition, or redefine gpu, which has every node")
    option("--slurm-conf", metavar="LINE", **many,
           help="add a line to slurm.conf, replacing ours for that key")
    option("--accounting", action="store_true",
           help="run slurmdbd, with a MariaDB of its own")
    option("--hook", metavar="PROGRAM",
           help="have each slurmd run this as its HealthCheckProgram")
    option("--hook-interval", type=count, default=10, metavar="SECONDS",
           help="the HealthCheckInterval (default: 10)")
    option("--real-size", action="store_true",
           help="make the XML as long as the real one: 212 kB for 8 GPUs")
    option("--large", action="store_true",
           help="start no slurmd, so that thousands of nodes fit; they run no "
           "jobs, and Slurm comes to mark them as not responding")
    option("--owner", type=count, metavar="PID",
           help="go down when this process ends")
    option("--quiet", action="store_true", help="print only errors")


def _add_node_commands(add: Adder) -> None:
    add("faults", commands.list_faults)
    option = add("break", commands.break_, "nodes").add_argument
    option("fault", metavar="FAULT[=VALUE]", help="see sandbox faults")
    option("gpu", metavar="GPU", type=count, nargs="?", default=0,
           help="the GPU or its adapter, where the fault has one (default: 0)")
    option("--once", action="store_true",
           help="show it only from the next nvidia-smi -L to the one after")
    option("--age", type=count, default=0, metavar="SECONDS",
           help="let this much uptime pass after the kernel's message")
    option("--survives-reboot", action="store_true",
           help="keep it through a reboot that would fix it")

    option = add("fix", commands.fix, "nodes").add_argument
    option("fault", metavar="FAULT", nargs="?")
    option("--keep-log", action="store_true",
           help="leave its lines in the kernel log, as a GPU reset does")

    option = add("load", commands.load, "nodes",
                 numbers="gpu percent").add_argument
    option("--engine", default="gpu", choices=ENGINES, help="(default: gpu)")
    option("--wild", action="store_true",
           help="allow a figure that is out of range")
    option = add("process", commands.process, "node",
                 numbers="gpu pid mib").add_argument
    option("--name", default="python3", help="(default: python3)")
    option("--type", default="C", choices=("C", "G", "C+G", "M", "M+C"),
           help="compute, graphics or MPS (default: C)")
    option("--mig-device", type=count, default=0, metavar="N")
    add("uptime", commands.uptime, "nodes", numbers="seconds")
    add("reboot", commands.reboot, "nodes")
    add("calls", commands.calls, "nodes")
    add("stuck", commands.stuck, "nodes")
    add("pin", commands.pin, numbers="pid")
    for function in (commands.on, commands.ssh):
        add(function.__name__, function, "node").add_argument(
            "command", metavar="COMMAND", nargs=REMAINDER)


def _add_service_commands(add: Adder) -> None:
    for function in (commands.stop, commands.start, commands.restart,
                     commands.freeze, commands.thaw):
        option = add(function.__name__, function).add_argument
        option("service", metavar="SERVICE",
               help="munged, slurmctld, smtp, slurmdbd, mariadb, or NODES for "
               "their slurmd")
        if function in (commands.start, commands.restart):
            option("--gpus", type=count, metavar="N",
                   help="let slurmd find only N GPUs: an invalid registration")
            option("--clear", action="store_true",
                   help="start slurmctld without its saved state, as -c does")

    option = add("smtp", commands.smtp).add_argument
    option("--tls", choices=("starttls", "smtps"))
    option("--login", metavar="USER:PASSWORD", help="require this login")
    option("--refuse", metavar="ADDRESS", action="append", default=[],
           help="refuse this recipient; may be repeated")
    option("--stall", choices=("greeting", "rcpt", "data", "quit"),
           help="never answer this step; at data the message is kept")

    option = add("mail", commands.show_mail).add_argument
    option("number", metavar="NUMBER", nargs="?",
           help='only this message, from 1, or "last"')
    option("--json", action="store_true",
           help="a line for each: envelope, headers, body and defects")


def make_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="sandbox", description=DESCRIPTION,
                            epilog=EPILOG,
                            formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument(
        "-d", "--dir", type=lambda word: Path(os.path.abspath(word)),
        default=(os.environ.get("SANDBOX_DIR")
                 or f"/tmp/gpu-checker-sandbox-{os.getuid()}"),
        help="the sandbox's folder (default: $SANDBOX_DIR, else "
        "/tmp/gpu-checker-sandbox-UID)")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND",
                                       required=True)

    def add(name: str, function: Callable[..., None], target: str = "",
            numbers: str = "") -> ArgumentParser:
        text = inspect.getdoc(function) or ""
        command = subparsers.add_parser(
            name, help=text.partition("\n")[0], description=text,
            aliases=OLD_NAMES.get(name, []),
            formatter_class=RawDescriptionHelpFormatter)
        command.set_defaults(function=function)
        if target:
            command.add_argument(target, metavar=target.upper())
        for number in numbers.split():
            command.add_argument(number, metavar=number.upper(), type=count)
        return command

    _add_up(add)
    for function in (commands.down, commands.reset, commands.env,
                     commands.status):
        add(function.__name__, function)
    _add_node_commands(add)
    _add_service_commands(add)
    return parser


def main() -> int:
    return run(make_parser().parse_args(sys.argv[1:] or ["--help"]))


def run(args: Namespace) -> int:
    if args.function not in (commands.on, commands.ssh):
        os.umask(0o022)  # Slurm and MUNGE refuse files that others can write.
    try:
        if args.function in (commands.up, commands.list_faults):
            args.function(args)
        else:
            args.function(cluster.load(args.dir), args)
    except (SandboxError, OSError) as error:
        print(f"sandbox: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
