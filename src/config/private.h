/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the files of config/ share: the table of settings, and the functions that read by it. */
#pragma once

#include "config/config.h"
#include "config/ini.h"

/* How a value is read, and so what its field is. */
typedef enum {
    TYPE_BOOLEAN,    /* gboolean */
    TYPE_NUMBER,     /* int */
    TYPE_REAL,       /* double, above 0 */
    TYPE_CHOICE,     /* an enum, whose values are the indexes of `choices` */
    TYPE_QUOTA,      /* Quota */
    TYPE_STATES,     /* guint */
    TYPE_LINE,       /* char *, like all down to TYPE_GPUS */
    TYPE_SCRIPT,     /* any number of lines */
    TYPE_SIGNATURE,  /* the same, and \n also starts one */
    TYPE_PATH,       /* made absolute */
    TYPE_SERVER,     /* a host name or address, with or without a port */
    TYPE_URL,        /* http or https */
    TYPE_SENDER,     /* an address, or Name <address> */
    TYPE_DOMAIN,     /* what follows the @ of an address */
    TYPE_METRIC,     /* a name in Prometheus */
    TYPE_METRICS,    /* several, joined by commas */
    TYPE_FILTERS,    /* on the labels of a metric */
    TYPE_HOSTS,      /* joined by commas */
    TYPE_LIST,       /* likewise */
    TYPE_MOUNTS,     /* likewise, with each path in one spelling */
    TYPE_GPUS,       /* likewise, with each PCI address in one spelling */
    TYPE_WORDS,      /* char **, like the rest */
    TYPE_RECIPIENTS, /* bare addresses */
    TYPE_ARGUMENTS,  /* split as a shell would */
} SettingType;

typedef enum {
    /* A key of gpu_checker.py. As there, it accepts any number, and quotes, # and ; as text. */
    SETTING_OLD = 1 << 0,
    SETTING_SECRET = 1 << 1,     /* no message shows any of its value */
    SETTING_UNUSED = 1 << 2,     /* a number that is checked and has no field */
    SETTING_KEEP_EMPTY = 1 << 3, /* an empty list is not the same as none */
    SETTING_MAIL_ONLY = 1 << 4,  /* gpu_checker.py did not read it unless mail was enabled */
    SETTING_ZERO = 1 << 5,       /* a real number that may be 0 */
    SETTING_SELECTOR = 1 << 6,   /* only for an [idle NAME] section, to say where it applies */
    SETTING_OWN = 1 << 7,        /* never taken from [DEFAULT] */
} SettingFlags;

typedef struct {
    const char *section;
    const char *key;
    /* Of its field: in the struct of a section that takes a name, else in Settings. */
    gsize offset;
    const char
        *fallback; /* the default, as a file would spell it; NULL leaves the field as it is */
    SettingType type;
    int min;
    int max;
    guint flags;
    const char *const *choices;
    const char *alias; /* another name for the key */
} Setting;

/* The sections that take a name. The last two need not. Finding codes are keys without rows. */
#define TABLE_EXPECT "expect"
#define TABLE_CHECK "check"
#define TABLE_TEST "test"
#define TABLE_FINDINGS "findings"
#define TABLE_IDLE "idle"

/* The built-in test's default duration, and what its default time limit adds to the duration. */
#define BUILTIN_DURATION_S 60
#define BUILTIN_MARGIN_S 300

/* Ended by a row with no section. */
extern const Setting table_rows[];

/* How each value of [findings] is read, into a Severity at offset 0. */
extern const Setting table_severity;

/* The row with that key or alias in that section, or in any if it is NULL. NULL if none. */
const Setting *table_find(const char *section, const char *key);

/* Static strings in a list ended by NULL. The caller frees only the list. */
const char **table_sections(void);

/* Whether the section takes a name, as [check NAME] does. */
gboolean table_is_named(const char *section);

/*
 * Replaces the row's field in `base`, or leaves it as it was and sets an error that says what is
 * wrong with the value, without its file and line. Relative paths start from `directory`.
 */
gboolean value_set(const Setting *row, gpointer base, const char *text, const char *directory,
                   GError **error);

/* `base` is the struct of a named `section`, or Settings if `section` is NULL. */
void value_set_defaults(const char *section, gpointer base);

/* Frees the values in such a struct; the second also frees the struct. */
void value_clear_all(const char *section, gpointer base);
void value_free_all(const char *section, gpointer base);

/* Gives the row's field in `to` the value that it has in `from`, which still owns it. */
void value_borrow(const Setting *row, gpointer to, gconstpointer from);

/* From the working directory. The caller frees it. */
char *config_make_absolute(const char *path);

/* Sets what the text of settings->path states. `codes` is as for config_load(). */
gboolean sections_read(Settings *settings, const GString *text, const char *const *codes,
                       GError **error);

/* For a test whose values have been read from `section`, as the file writes that. */
gboolean load_test_complete(LoadTest *test, const Ini *ini, const char *section, GError **error);

/* Refuses a name in [resume] tests that no section has. */
gboolean load_tests_check_resume(Settings *settings, const Ini *ini, GError **error);
