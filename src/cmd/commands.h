/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands, and what they share: options, the configuration, output and exit statuses. */
#pragma once

#include "check/check.h"
#include "config/config.h"
#include "report/json.h"
#include "report/report.h"

/* The exit statuses, which are those of monitoring plugins. */
enum { STATUS_OK, STATUS_WARNING, STATUS_FAULTY, STATUS_TROUBLE };

typedef struct Cli Cli;

typedef struct {
    const char *name;
    const char *operands;    /* as the usage line shows them */
    const char *summary;     /* one line, for the list of commands */
    const char *description; /* for --help, after the options */
    int (*run)(Cli *cli);    /* gives the exit status */
} Command;

extern const Command command_check;
extern const Command command_doctor;
extern const Command command_drain;
extern const Command command_history;
extern const Command command_hook;
extern const Command command_init;
extern const Command command_jobs;
extern const Command command_note;
extern const Command command_probe;
extern const Command command_ps;
extern const Command command_report;
extern const Command command_resume;
extern const Command command_silence;
extern const Command command_status;
extern const Command command_sweep;
extern const Command command_test;

struct Cli {
    const Command *command;
    char **arguments;
    gint64 started_ms;
    /* Set in a program that can send no notices: it replaces the process with one that can. */
    void (*hand_over)(void);

    char *config;    /* from -c */
    char **operands; /* never NULL once parsed */
    guint operand_count;
    char *nodes; /* the operands as one host list; NULL if there are none */
    Settings *settings;
    Site *site;
};

/* The process (program.c). The first two give the exit status. */

/* The whole of a main(): prepares the process, and checks for write errors at the end. */
int program_main(int argc, char **argv, int (*dispatch)(int argc, char **argv));

/* Runs the Cli's command. Its own parser gets every argument but the one at `skip`, its name. */
int program_run(Cli *cli, int argc, char **argv, int skip);

/* Ends a wait that has no deadline, such as for a key on a dead file server, with that status. */
void program_end_after(int seconds, int status);

/* Options, the configuration and output (cli.c) */

/* Frees what the functions below have put in it. */
void cli_clear(Cli *cli);

/* These three print the cause of a failure on standard error. */

/* Parses the command's options, and -c. String options are G_OPTION_ARG_FILENAME: any bytes. */
gboolean cli_parse(Cli *cli, const GOptionEntry *entries, guint min_operands,
                   guint max_operands) G_GNUC_WARN_UNUSED_RESULT;

/* Loads the settings. */
gboolean cli_configure(Cli *cli, ConfigFlags flags) G_GNUC_WARN_UNUSED_RESULT;

/* Loads the settings, and expands their host lists. */
gboolean cli_load_site(Cli *cli, ConfigFlags flags) G_GNUC_WARN_UNUSED_RESULT;

/* These two print the message, and return STATUS_TROUBLE. */
int cli_fail(const GError *error);
int cli_misuse(const Cli *cli, const char *format, ...) G_GNUC_PRINTF(2, 3);

gboolean cli_wants_colour(void);
gboolean cli_wants_progress(void);

/* The exit status of a command that ran to its end. */
int cli_status(void);

/* The exit status of "check" for those results. */
int cli_check_status(const GPtrArray *cases);

/* Prints on standard output. program_main() checks for write errors before it exits. */
void cli_print(const char *text);

/* Writes the page to that file, or prints it for NULL or "-". Gives the exit status. */
int cli_write_page(const GString *page, const char *path);

/* Prints the document, and releases it. */
void cli_print_json(json_t *document);

/* The table of the cases, and its summary. Healthy nodes have a row only with `all`. */
void cli_print_results(const Cli *cli, const GPtrArray *cases, gboolean all);
