# SPDX-License-Identifier: GPL-2.0-or-later
"""What a row in the table of faults is.

A row's functions get the machine, the chosen GPU and the value after "=".
"""

from dataclasses import dataclass
from typing import Callable, Iterable, Optional

from .machine import Gpu, Machine

Effect = Callable[[Machine, Gpu, str], object]
Messages = Callable[[Gpu, str], Iterable[str]]

NUMBER = r"\d{1,6}"


@dataclass
class Fault:
    name: str
    summary: str
    effect: Optional[Effect] = None
    fixed_by_reboot: bool = False
    messages: Optional[Messages] = None
    value: Optional[str] = None  # The pattern of what may follow "=".
    default: Optional[str] = None
