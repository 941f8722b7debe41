/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The lines that the program prints, which loadtest/readers/builtin.c reads. Each is one write, so
 * that those of several processes do not mix.
 *
 *     gpu-checker-load format 1 workload N
 *     gpu PCI                              one for each GPU, before any is tested
 *     speed PCI MEASURE NUMBER UNIT
 *     wrong PCI arithmetic|memory|copy TEXT
 *     error [PCI] TEXT                     no result, for that GPU or for any
 *     passed PCI
 *     end NUMBER-OF-GPUS
 */
#pragma once

#define FORMAT_VERSION 1

/* The exit status of the program, and of each of its processes. */
enum { STATUS_PASSED = 0, STATUS_WRONG = 1, STATUS_USAGE = 2, STATUS_UNKNOWN = 3 };

__attribute__((format(printf, 1, 2))) void say_line(const char *format, ...);

/* Names the GPU that this process tests, for the functions below. The text must last. */
void say_set_gpu(const char *pci);

/* `per_second` counts operations or bytes. */
void say_speed(const char *measure, double per_second, const char *giga_unit);

/* A GPU's test ends at its first wrong result, since its later results would prove nothing. */
__attribute__((format(printf, 2, 3))) _Noreturn void say_wrong_and_exit(const char *kind,
                                                                        const char *format, ...);

__attribute__((format(printf, 1, 2))) _Noreturn void say_error_and_exit(const char *format, ...);
