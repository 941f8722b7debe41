# SPDX-License-Identifier: GPL-2.0-or-later
"""Prints figures as they come, and keeps count of the targets."""

import os


class Report:
    def __init__(self):
        self.targets = 0
        self.missed = 0

    def begin(self, name, purpose):
        print(f"\n{name}: {purpose} (load {os.getloadavg()[0]:.1f} on "
              f"{os.cpu_count()} cores)", flush=True)

    def note(self, label, text):
        print(f"  {label:52} {text}", flush=True)

    def cost(self, label, cost):
        scale, unit = (1000, "ms") if cost.wall_s < 1 else (1, "s ")
        self.note(label, f"{cost.wall_s * scale:7.2f} {unit} wall "
                         f"{cost.cpu_s * scale:7.2f} {unit} CPU")

    def figure(self, label, value):
        self.note(label, f"{value:7.2f}")

    def target(self, label, value, most):
        self.targets += 1
        self.missed += value > most
        self.note(label, f"{value:7.2f}    target {most:<5g} "
                         + ("MISSED" if value > most else "met"))

    def end(self):
        print(f"\n{self.targets - self.missed} of {self.targets} targets met")
        return 1 if self.missed else 0
