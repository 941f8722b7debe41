# SPDX-License-Identifier: GPL-2.0-or-later
"""The driver's messages in the kernel log."""

from .machine import DRIVER_VERSION, Gpu

BOOT = ("[    0.000000] Linux version 6.1.0-28-amd64\n"
        "[    0.400000] NVRM: loading NVIDIA UNIX Open Kernel Module for "
        f"x86_64  {DRIVER_VERSION}\n")

UVM_FATAL = ("uvm encountered global fatal error 0x60, requiring os reboot to "
             "recover.")

XID_TEXTS = {
    13: "Graphics SM Warp Exception on (GPC 1, TPC 0, SM 1): Out Of Range "
        "Address",
    31: "Ch 00000008, intr 00000000. MMU Fault: ENGINE GRAPHICS",
    48: "An uncorrectable double bit error (DBE) has been detected on GPU",
    63: "Row Remapper: New row marked for remapping, reset gpu to activate.",
    79: "GPU has fallen off the bus.",
    94: "Contained: SM (0x1). RST: No, D-RST: No",
    95: "Uncontained: FBHUB. RST: Yes, D-RST: No",
    109: "Ch 00000010, errorString CTX SWITCH TIMEOUT, Info 0x1c00a",
    119: "Timeout after 6s of waiting for RPC response from GSP!",
    154: "GPU recovery action changed from 0x0 (None) to 0x1 "
         "(GPU Reset Required)",
    **{number: f"{unit} Fatal XC0 i0 Link 02 (0x00400000 0x00000002)"
       for number, unit in ((144, "SAW_MVB"), (145, "RLW_RSPCOL"),
                            (146, "TLW_CTRL"), (147, "TREX"), (148, "NVLPW"),
                            (149, "NETIR"), (150, "MSE_WATCHDOG"))},
}
XIDS_WITHOUT_PROCESS = {79, 154, *range(144, 151)}


def xid(gpu: Gpu, number: int, process: str = "python3") -> str:
    blame = ("" if number in XIDS_WITHOUT_PROCESS
             else f"pid=4121, name={process}, ")
    return (f"NVRM: Xid (PCI:{gpu.pci[:-2].lower()}): {number}, {blame}"
            + XID_TEXTS.get(number, "Ch 00000008"))


def sxid(number: int, severity: str) -> str:
    return (f"nvidia-nvswitch0: SXid (PCI:0000:05:00.0): {number}, "
            f"{severity}, Link 30 error")


def off_bus(gpu: Gpu) -> str:
    return f"NVRM: GPU {gpu.pci.lower()}: GPU has fallen off the bus."


def off_bus_at_start(gpu: Gpu) -> str:
    return (f"NVRM: The NVIDIA GPU {gpu.pci.lower()}\n"
            "NVRM: (PCI ID: 10de:2330) installed in this system has\n"
            "NVRM: fallen off the bus and is not responding to commands.")


def not_started(gpu: Gpu) -> str:
    return (f"NVRM: GPU {gpu.pci.lower()}: RmInitAdapter failed! "
            "(0x24:0x72:1568)")


def forged_xid(gpu: Gpu) -> str:
    return ('audit: type=1400 audit(1.0:2): apparmor="DENIED" '
            f'operation="open" name="/tmp/{xid(gpu, 79)}" pid=4121')


def record(seconds: int, microseconds: int, message: str) -> str:
    """One record as dmesg prints it, with any further lines indented."""
    stamp = f"[{seconds:5}.{microseconds:06}] "
    return stamp + message.replace("\n", "\n" + " " * len(stamp)) + "\n"
