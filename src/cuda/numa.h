/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

/*
 * Has this process take its memory from the socket of that PCI device, where Linux knows and allows
 * it. Copies from the other socket are slower, by chance and not by any fault.
 */
void numa_prefer_near(const char *pci);
