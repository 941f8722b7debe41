/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is done to a GPU. Each prints its speeds, and ends the process at a wrong result. */
#pragma once

#include "cuda/device.h"

void exercise_memory(const Device *device);

/* Multiplies matrices for that long, and at least twice. */
void exercise_product(const Device *device, int seconds);

void exercise_host_copies(const Device *device);

/* Gives the bytes a second, and prints no speed. */
double exercise_peer_copies(const Device *from, const Device *to);
