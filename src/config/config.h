/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds and reads the configuration file, and guesses what a mistyped word should be. */
#pragma once

#include "model/settings.h"

/* The file of the service and the hook. */
#define CONFIG_SYSTEM_FILE SYSCONFDIR "/gpu-checker.ini"

typedef enum {
    CONFIG_REQUIRED = 1 << 0,       /* having no file is an error, not a run on defaults */
    CONFIG_NO_WORKING_DIR = 1 << 1, /* never search the working directory */
} ConfigFlags;

/*
 * Reads `path`, or if that is NULL the first of $GPU_CHECKER_CONFIG, ./gpu_checker_config.ini and
 * gpu-checker.ini in sysconfdir. `codes` lists the built-in findings' codes, ended by NULL.
 * The caller owns the result; NULL sets an error that names the file and the line. Its code is
 * CHECKER_ERROR_NO_CONFIG if no file was found, NO_FILE or DENIED if one cannot be opened.
 */
Settings *config_load(const char *path, ConfigFlags flags, const char *const *codes,
                      GError **error) G_GNUC_WARN_UNUSED_RESULT;

void config_free(Settings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settings, config_free)

/* The keys that a section may have: static strings, ended by NULL. The caller frees the list. */
const char **config_keys(const char *section) G_GNUC_WARN_UNUSED_RESULT;

/* The commented example configuration. */
extern const char config_example[];

/* The example, with each of the two settings that is not NULL. The caller frees it. */
char *config_compose(const char *partitions, const char *slurm_conf) G_GNUC_WARN_UNUSED_RESULT;

/* The path made absolute, for the caller to free. NULL sets the error if no setting can hold it. */
char *config_spell_path(const char *path, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Makes the file and its directory, for every user to read. It is an error if the file exists. */
gboolean config_write_new(const char *path, const char *text,
                          GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * The end of a sentence that names the candidate nearest to `word`, such as "did you mean idle?".
 * The list is ended by NULL and is not empty. The caller frees the result.
 */
char *spelling_hint(const char *word, const char *const *candidates) G_GNUC_WARN_UNUSED_RESULT;

/* The same among the names of the [test NAME] sections. */
char *config_hint_test(const Settings *settings, const char *name) G_GNUC_WARN_UNUSED_RESULT;

/* Gives `idle` each value that the section states. The section still owns them. */
void config_override_idle(IdleSettings *idle, const IdleGroup *group);
