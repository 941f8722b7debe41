# SPDX-License-Identifier: GPL-2.0-or-later
"""Prints a machine as nvidia-smi would, into files for the stand-in."""

import time
from functools import lru_cache
from pathlib import Path

from .machine import (DRIVER_VERSION, NVLINKS, Gpu, Machine, Process,
                      healthy_readings, stable_uuid)
from .util import write

REAL_BYTES_PER_GPU = 212000 // 8
USABLE_MEMORY_MIB = 81079
# What the driver remembers of a GPU that no longer answers.
REMEMBERED = ("product_name", "serial", "uuid", "minor_number", "pci/pci_bus",
              "pci/pci_device", "pci/pci_domain", "pci/pci_device_id",
              "pci/pci_bus_id")
ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;",
                         '"': "&quot;"})

Answer = tuple[int, str]


def _template(paths: list[str], depth: int) -> str:
    """Nested, indented elements with a %s for the text at each path."""
    lines = []
    opened: list[str] = []
    for path in paths + [""]:
        *parents, name = path.split("/")
        while opened != parents[:len(opened)]:
            lines.append("\t" * (depth + len(opened) - 1)
                         + f"</{opened.pop()}>\n")
        for parent in parents[len(opened):]:
            lines.append("\t" * (depth + len(opened)) + f"<{parent}>\n")
            opened.append(parent)
        if name:
            lines.append("\t" * (depth + len(opened))
                         + f"<{name}>%s</{name}>\n")
    return "".join(lines)


@lru_cache(maxsize=None)
def _gpu_template() -> str:
    return _template(list(healthy_readings()), 2)


def _children(elements: list[dict[str, object]], name: str) -> str:
    """The text of an element of <gpu> that contains a list."""
    return "\n" + "".join(
        _template([f"{name}/{path}" for path in element], 3)
        % tuple(element.values()) for element in elements) + "\t\t"


def _process(gpu: Gpu, process: Process) -> dict[str, object]:
    return {"gpu_instance_id": process.mig_device + 1 if gpu.mig else "N/A",
            "compute_instance_id": 0 if gpu.mig else "N/A",
            "pid": process.pid,
            "type": process.type,
            "process_name": process.name.translate(ESCAPES),
            "used_memory": f"{process.memory_mib} MiB"}


def _mig_device(gpu: Gpu, index: int) -> dict[str, object]:
    total_mib = int(gpu.mig[index][3:-2]) * 1000
    used_mib = sum(process.memory_mib for process in gpu.processes
                   if process.mig_device == index)
    return {"index": index,
            "gpu_instance_id": index + 1,
            "compute_instance_id": 0,
            "ecc_error_count/volatile_count/sram_uncorrectable": 0,
            "fb_memory_usage/total": f"{total_mib} MiB",
            "fb_memory_usage/used": f"{used_mib} MiB",
            "fb_memory_usage/free": f"{max(total_mib - used_mib, 0)} MiB"}


def _gpu_xml(gpu: Gpu) -> str:
    used_mib = sum(process.memory_mib for process in gpu.processes)
    devices = [_mig_device(gpu, index) for index in range(len(gpu.mig))]
    readings = gpu.readings | {
        "fb_memory_usage/used": f"{used_mib} MiB",
        "fb_memory_usage/free": f"{max(USABLE_MEMORY_MIB - used_mib, 0)} MiB",
        "supported_clocks": "\n\t\t",  # The stand-in inserts clocks_xml().
        "processes": _children([_process(gpu, process) for process
                                in gpu.processes], "process_info"),
        "accounted_processes": "\n\t\t",
        "mig_devices": (_children(devices, "mig_device") if devices
                        else "\n\t\t\tNone\n\t\t")}
    if gpu.error_text:
        readings |= {path: gpu.error_text for path in readings
                     if path not in REMEMBERED}
        readings |= {"processes": "\n\t\t", "mig_devices": "None"}
    return (f'\t<gpu id="0000{gpu.pci}">\n'
            f"{_gpu_template() % tuple(readings.values())}{gpu.more_xml}"
            "\t</gpu>\n\n")


def clocks_xml(real_size: bool) -> str:
    """The inside of <supported_clocks>, kept once for all the nodes."""
    line = ("\t\t\t\t<supported_graphics_clock>%d MHz"
            "</supported_graphics_clock>\n")
    rest = len(_gpu_template() % tuple(healthy_readings().values())) + 200
    count = (REAL_BYTES_PER_GPU - rest) // len(line % 1980) if real_size else 2
    return ("\t\t\t<supported_mem_clock>\n\t\t\t\t<value>2619 MHz</value>\n"
            + "".join(line % (1980 - 3 * step) for step in range(count))
            + "\t\t\t</supported_mem_clock>\n")


def _document(attached: int, gpus: list[Gpu]) -> str:
    return f"""\
<?xml version="1.0" ?>
<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v13.dtd">
<nvidia_smi_log>
\t<timestamp>{time.asctime()}</timestamp>
\t<driver_version>{DRIVER_VERSION}</driver_version>
\t<cuda_version>13.0</cuda_version>
\t<attached_gpus>{attached}</attached_gpus>
{"".join(map(_gpu_xml, gpus))}</nvidia_smi_log>
"""


def _title(index: int, gpu: Gpu) -> str:
    return (f"GPU {index}: {gpu.readings['product_name']} "
            f"(UUID: {gpu.readings['uuid']})\n")


def _list(gpus: list[Gpu]) -> Answer:
    status, text = 0, ""
    for index, gpu in enumerate(gpus):
        if gpu.loss:
            status = gpu.loss.status
            text += gpu.loss.in_list.format(pci=gpu.pci, index=index)
            continue
        text += _title(index, gpu)
        for device, profile in enumerate(gpu.mig):
            identity = stable_uuid(f"{gpu.readings['uuid']}/{device}")
            text += (f"  MIG {profile:<11} Device {device:2}: "
                     f"(UUID: MIG-{identity})\n")
    return status, text or "No devices found.\n"


def _query(gpus: list[Gpu], attached: int) -> Answer:
    status, errors, shown = 0, "", []
    for index, gpu in enumerate(gpus):
        if not gpu.loss:
            shown += [gpu] * gpu.in_xml
            continue
        status = gpu.loss.status
        if gpu.loss.in_query is None:
            shown.append(gpu)
            break
        errors += gpu.loss.in_query.format(pci=gpu.pci, index=index)
        if gpu.loss.hides_others:
            return status, errors
    return status, errors + _document(attached, shown)


def _nvlink(gpus: list[Gpu]) -> Answer:
    text = ""
    for index, gpu in enumerate(gpus):
        if gpu.loss:
            line = gpu.loss.in_query or gpu.loss.in_list
            return (gpu.loss.status,
                    text + line.format(pci=gpu.pci, index=index))
        if gpu.error_text:
            continue
        text += _title(index, gpu)
        if gpu.mig:
            text += ("Nvlink queries are not supported for Devices in MIG "
                     "mode\n")
        elif not gpu.has_nvlink:
            text += "Device does not have or support Nvlink\n"
        elif gpu.links_down >= NVLINKS:
            text += ("NVML: Unable to retrieve Nvlink information as all "
                     "links are inActive\n")
        else:
            speeds = (["26.562 GB/s"] * (NVLINKS - gpu.links_down)
                      + ["<inactive>"] * gpu.links_down)
            text += "".join(f"\t Link {link}: {speed}\n"
                            for link, speed in enumerate(speeds))
    return 0, text


def _table(gpus: list[Gpu]) -> Answer:
    """Of the default table, only the names in it and the warnings below."""
    text = "".join(f"|   {index}  {gpu.readings['product_name']} |\n"
                   for index, gpu in enumerate(gpus))
    text += "".join(f"|   {process.pid}  {process.name} |\n"
                    for gpu in gpus for process in gpu.processes)
    warnings = "".join(f"WARNING: infoROM is corrupted at gpu {gpu.pci}\n"
                       for gpu in gpus if gpu.corrupt_inforom)
    return 14 if warnings else 0, text + warnings


def render(machine: Machine, folder: Path) -> None:
    """Fills folder with the answers, and the script that picks among them."""
    gpus = [gpu for gpu in machine.gpus if gpu.present]
    attached = len(gpus) + machine.miscounted
    none = (6, "No devices were found\n")
    answers = {"list": _list(gpus), "none": none,
               "query": _query(gpus, attached) if gpus else none,
               "nvlink": _nvlink(gpus) if gpus else none,
               "table": _table(gpus) if gpus else none}
    if machine.garbled_xml:
        status, text = answers["query"]
        answers["query"] = status, text[:300]

    lost = next((gpu.pci for gpu in gpus if gpu.loss), None)
    by_id = ""
    for index, gpu in enumerate(gpus):
        if lost:
            status, text = _query([gpu], attached)
            answers[f"gpu{index}"] = status, text.replace(
                "GPU0: ", f"GPU{index}: ")
            by_id += f"{index}) reply {status} gpu{index} ;;\n"
        else:
            ids = f"{index}|{gpu.readings['uuid']}|{gpu.pci}|0000{gpu.pci}"
            by_id += f"{ids}) reply_for_gpu 0000{gpu.pci} ;;\n"
    if lost:
        # To find a UUID, the real one asks every GPU.
        answers["problem"] = 255, f"Problem with GPU {lost}: Unknown Error\n"
        by_id += "GPU-*) reply 255 problem ;;\n"

    script = "".join(f"{quirk}\n" for quirk in machine.quirks)
    if machine.failure:
        answers = {"failure": machine.failure}
        script += f"reply {machine.failure[0]} failure\n"
    else:
        script += f"case $gpu in\n'') ;;\n{by_id}*) reply 6 none ;;\nesac\n"
        script += "".join(f'[ "$call" != {call} ] || '
                          f"reply {answers[call][0]} {call}\n"
                          for call in ("list", "query", "nvlink", "table"))
    folder.mkdir(exist_ok=True)
    for name, (_, text) in answers.items():
        write(folder / name, text)
    write(folder / "script", script)
