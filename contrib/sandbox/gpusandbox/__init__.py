# SPDX-License-Identifier: GPL-2.0-or-later
"""The sandbox: real Slurm, sshd and SMTP around simulated GPUs.

cli         the commands
lifecycle   up, reset and down
cluster     which nodes there are, their addresses, and the folder
supervisor  the parent of every process; control is its client
slurm, accounting, ssh, mail, smtpd
            one real service each
node        what has happened to a node, and the files that show it
faults      the table of faults, each a change to a machine
machine     a node's GPUs and login as plain data; smi prints them
"""
