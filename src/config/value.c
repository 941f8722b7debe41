/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One reader for each type of setting. A value that gpu_checker.py accepted keeps its meaning. One
 * that could be read in two ways, such as a path with a comment after it, is refused. A list may
 * have comments, since no item starts with # or ;.
 */
#include "config/private.h"

#include <string.h>

#include "model/node.h"
#include "util/address.h"
#include "util/error.h"
#include "util/scan.h"
#include "util/text.h"

#define LIST_SEPARATORS ", \t\n"
#define COMMENT_HINT "a comment needs a line of its own"

typedef struct {
    const Setting *row;
    const char *text; /* stripped */
    const char *directory;
    gpointer field;
} Value;

static gboolean has_comment(const char *text)
{
    return g_regex_match_simple("(^|\\s)[#;]", text, 0, 0);
}

static gboolean is_quoted(const char *text)
{
    return g_regex_match_simple("^[\"'\\p{Pi}]", text, 0, 0);
}

/* Says that `word`, which is the value or a part of it, is not what is `wanted`. */
static gboolean refuse(const Value *value, const char *word, const char *wanted, const char *hint,
                       GError **error)
{
    g_autofree char *shown = text_clean(word, 60);

    if (has_comment(value->text))
        hint = COMMENT_HINT;
    else if (is_quoted(word))
        hint = "leave out the quotes";
    if (value->row->flags & SETTING_SECRET)
        return error_set(error, "the value is not %s", wanted);
    return error_set(error, "\"%s\" is not %s%s%s", shown, wanted, hint ? "; " : "",
                     text_or_empty(hint));
}

/* Takes the string. An empty one is stored as NULL. */
static gboolean store_string(const Value *value, char *string)
{
    text_set(value->field, *string ? string : NULL);
    g_free(string);
    return TRUE;
}

/* Takes the list, and treats an empty one likewise. */
static gboolean store_list(const Value *value, char **list)
{
    char ***field = value->field;

    if (!*list && !(value->row->flags & SETTING_KEEP_EMPTY))
        g_clear_pointer(&list, g_strfreev);
    g_strfreev(*field);
    *field = list;
    return TRUE;
}

static gboolean read_boolean(const Value *value, GError **error)
{
    static const char *const words[] = { "false", "true", "no", "yes", "off", "on", "f",
                                         "t",     "n",    "y",  "0",   "1",   NULL };
    int index = text_index(words, value->text);

    if (index >= 0) {
        *(gboolean *)value->field = index % 2;
        return TRUE;
    }
    g_autofree char *hint =
        spelling_hint(value->text, (const char *const[]){ "false", "true", "no", "yes", NULL });
    return refuse(value, value->text, "true or false", hint, error);
}

/* As Python's int(): 010 is ten, 1_000 a thousand, and the digits of any script count. */
static gboolean parse_integer(const char *text, gint64 *number)
{
    if (!g_regex_match_simple("^[-+]?\\p{Nd}++(?:_\\p{Nd}++)*+$", text, 0, 0))
        return FALSE;
    *number = 0;
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        int digit = g_unichar_digit_value(g_utf8_get_char(at));

        if (digit >= 0)
            *number = MIN(*number * 10 + digit, G_MAXINT);
    }
    if (*text == '-')
        *number = -*number;
    return TRUE;
}

static gboolean read_number(const Value *value, GError **error)
{
    const Setting *row = value->row;
    g_autofree char *range = g_strdup_printf("a whole number from %d to %d", row->min, row->max);
    gboolean any = row->flags & SETTING_OLD;
    gint64 number = 0;

    if (!parse_integer(value->text, &number))
        return refuse(value, value->text, any ? "a whole number" : range,
                      g_str_has_suffix(row->key, "_s") ? "give seconds, in digits only" : NULL,
                      error);
    if (!any && (number < row->min || number > row->max))
        return refuse(value, value->text, range, NULL, error);
    if (!(row->flags & SETTING_UNUSED))
        *(int *)value->field = (int)CLAMP(number, row->min, row->max);
    return TRUE;
}

static gboolean read_real(const Value *value, GError **error)
{
    gboolean may_be_zero = (value->row->flags & SETTING_ZERO) != 0;
    g_autofree char *range = g_strdup_printf(
        "a number %s %d", may_be_zero ? "from 0 to" : "above 0 and up to", value->row->max);
    double number = g_ascii_strtod(value->text, NULL);

    if (!g_regex_match_simple("^[0-9]*\\.?[0-9]+$", value->text, 0, 0) ||
        (number <= 0 && !may_be_zero) || number > value->row->max)
        return refuse(value, value->text, range, NULL, error);
    *(double *)value->field = number;
    return TRUE;
}

static gboolean read_choice(const Value *value, GError **error)
{
    int index = text_index(value->row->choices, value->text);
    g_autofree char *all = g_strjoinv(", ", (char **)value->row->choices);
    g_autofree char *wanted = g_strconcat("one of ", all, NULL);
    g_autofree char *hint = spelling_hint(value->text, value->row->choices);

    if (index < 0)
        return refuse(value, value->text, wanted, hint, error);
    *(int *)value->field = index;
    return TRUE;
}

static gboolean read_quota(const Value *value, GError **error)
{
    gboolean is_percent = g_regex_match_simple("^[0-9]*\\.?[0-9]+\\h*%$", value->text, 0, 0);
    double share = g_ascii_strtod(value->text, NULL);
    gint64 count = 0;

    if (is_percent && share <= 100)
        *(Quota *)value->field = (Quota){ TRUE, share };
    else if (parse_integer(value->text, &count) && count >= 0 && count <= value->row->max)
        *(Quota *)value->field = (Quota){ FALSE, (double)count };
    else
        return refuse(value, value->text, "a number of nodes, or a percentage from 0% to 100%",
                      NULL, error);
    return TRUE;
}

static gboolean read_states(const Value *value, GError **error)
{
    g_auto(GStrv) words = text_split(value->text, LIST_SEPARATORS);
    guint states = 0;

    for (char **word = words; *word; word++) {
        guint state = node_state_parse(*word);

        if (!state) {
            g_autofree char *hint = spelling_hint(*word, node_state_names);

            return refuse(value, *word, "a node state", hint, error);
        }
        states |= state;
    }
    *(guint *)value->field = states;
    return TRUE;
}

static gboolean read_text(const Value *value, GError **error G_GNUC_UNUSED)
{
    return store_string(value, g_strdup(value->text));
}

/* gpu_checker.py put the signature through "echo -e". */
static gboolean read_signature(const Value *value, GError **error G_GNUC_UNUSED)
{
    return store_string(value, text_replace(value->text, "\\n", "\n"));
}

static gboolean read_path(const Value *value, GError **error G_GNUC_UNUSED)
{
    const char *text = value->text;

    if (g_str_has_prefix(text, "~/"))
        return store_string(value, g_build_filename(g_get_home_dir(), text + 2, NULL));
    if (!*text || g_path_is_absolute(text))
        return store_string(value, g_strdup(text));
    return store_string(value, g_build_filename(value->directory, text, NULL));
}

static gboolean read_server(const Value *value, GError **error)
{
    const char *text = value->text;

    if (!*text || g_hostname_is_ip_address(text) ||
        g_regex_match_simple("^([\\w.-]+|\\[[[:xdigit:]:.]+\\])(:[0-9]{1,5})?$", text, 0, 0))
        return store_string(value, g_strdup(text));
    /* Not quoted, since a URL may hold a password. */
    return error_set(error, "the value is not a host name or address, such as mail.example.org");
}

static gboolean read_url(const Value *value, GError **error)
{
    if (*value->text &&
        !g_regex_match_simple("^https?://[^\\s/?#]\\S*$", value->text, G_REGEX_CASELESS, 0))
        return refuse(value, value->text, "an http:// or https:// URL alone on its line", NULL,
                      error);
    return store_string(value, g_strdup(value->text));
}

static gboolean read_sender(const Value *value, GError **error)
{
    g_autofree char *address = address_of_mailbox(value->text, NULL);

    if (*value->text && !address)
        return refuse(value, value->text, "a mail address, or Name <address>", NULL, error);
    return store_string(value, g_strdup(value->text));
}

static char *replace_all(const char *pattern, const char *text, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    char *result = g_regex_replace(regex, text, -1, 0, replacement, 0, NULL);

    return result ? result : g_strdup(text);
}

/*
 * Blanks within a line are left for whoever expands the list. gpu_checker.py accepted quotes, which
 * then matched no node, so they are dropped and not refused.
 */
static gboolean read_hosts(const Value *value, GError **error G_GNUC_UNUSED)
{
    g_autofree char *names = replace_all("[\"']", value->text, "");
    g_auto(GStrv) items = text_split(names, ",\n");
    GString *joined = g_string_new(NULL);

    for (char **item = items; *item; item++) {
        if (*g_strstrip(*item))
            g_string_append_printf(joined, "%s%s", joined->len ? "," : "", *item);
    }
    return store_string(value, g_string_free(joined, FALSE));
}

static gboolean read_list(const Value *value, GError **error G_GNUC_UNUSED)
{
    g_auto(GStrv) words = text_split(value->text, LIST_SEPARATORS);

    return store_string(value, g_strjoinv(",", words));
}

/* /proc/mounts has no slash at the end of a path, and no two in a row. */
static gboolean read_mounts(const Value *value, GError **error)
{
    g_auto(GStrv) words = text_split(value->text, LIST_SEPARATORS);

    for (char **word = words; *word; word++) {
        if (**word != '/' || g_regex_match_simple("/\\.\\.?(/|$)|[*?]", *word, 0, 0))
            return refuse(value, *word, "the whole path of a mount point, such as /scratch",
                          "write a space in a path as \\040", error);
    }
    g_autofree char *joined = g_strjoinv(",", words);
    return store_string(value, replace_all("/(?=/)|(?<=[^,/])/+(?=,|$)", joined, ""));
}

/* Takes an address as sysfs, nvidia-smi, the kernel log and lspci each spell it. */
static gboolean append_gpu(const Value *value, const char *word, GPtrArray *gpus, GError **error)
{
    gboolean lacks_domain = g_regex_match_simple("^[[:xdigit:]]+:[[:xdigit:]]+\\.", word, 0, 0);
    g_autofree char *address = g_strconcat(lacks_domain ? "0:" : "", word, NULL);
    const char *at = address;
    g_autofree char *pci = scan_pci(&at);

    if (strchr(word, ':') && (!pci || *at))
        return refuse(value, word, "a PCI address such as 0000:3b:00.0", NULL, error);
    if (g_regex_match_simple("^(GPU[ -]?)?[0-9]{1,3}$", word, G_REGEX_CASELESS, 0))
        return refuse(value, word, "a PCI address, a UUID, a serial number or a model",
                      "an index can pass to another GPU", error);
    if (is_quoted(word) || g_str_has_prefix(word, "MIG-"))
        return refuse(value, word, "the name of a whole GPU", NULL, error);
    g_ptr_array_add(gpus, g_strdup(pci ? pci : word));
    return TRUE;
}

/* A model has blanks in it, so they divide an item only if it has an address, UUID or serial. */
static gboolean read_gpus(const Value *value, GError **error)
{
    g_auto(GStrv) items = text_split(value->text, ",\n");
    g_autoptr(GPtrArray) gpus = g_ptr_array_new_with_free_func(g_free);

    for (char **item = items; *item; item++) {
        gboolean has_id = g_regex_match_simple(":|(^|\\s)(GPU-|[0-9]{8})|^[0-9\\s]+$", *item,
                                               G_REGEX_CASELESS, 0);
        g_auto(GStrv) words = text_split(g_strstrip(*item), has_id ? " \t" : "");

        for (char **word = words; *word; word++) {
            if (!append_gpu(value, *word, gpus, error))
                return FALSE;
        }
    }
    g_ptr_array_add(gpus, NULL);
    return store_string(value, g_strjoinv(",", (char **)gpus->pdata));
}

static gboolean read_domain(const Value *value, GError **error)
{
    const char *domain = value->text + (*value->text == '@');
    g_autofree char *address = g_strconcat("user@", domain, NULL);

    if (*value->text && !address_is_valid(address))
        return refuse(value, value->text, "a domain such as example.org", NULL, error);
    return store_string(value, g_strdup(domain));
}

/* The names go into queries as they are. */
static gboolean read_metrics(const Value *value, GError **error)
{
    g_auto(GStrv) words =
        text_split(value->text, value->row->type == TYPE_METRICS ? LIST_SEPARATORS : "\n");

    for (char **word = words; *word; word++) {
        if (!g_regex_match_simple("^[A-Za-z_:][A-Za-z0-9_:]*$", *word, 0, 0))
            return refuse(value, *word, "the name of a metric or a label", NULL, error);
    }
    return store_string(value, g_strjoinv(",", words));
}

/* They go into queries as they are. A dashboard's braces around them are dropped. */
static gboolean read_filters(const Value *value, GError **error)
{
    static const char form[] =
        "^(?:[A-Za-z_][A-Za-z0-9_]*+\\h*+(?:=~|!~|!=|=)\\h*+"
        "(?:\"(?:[^\"\\\\]|\\\\.)*+\"|'(?:[^'\\\\]|\\\\.)*+')\\h*+(?:,\\h*+|$))*+$";
    g_autofree char *bare = replace_all("^\\{\\h*(.*)\\}$", value->text, "\\1");

    if (!g_regex_match_simple(form, bare, 0, 0))
        return refuse(value, value->text, "a list of label filters such as cluster=\"east\"", NULL,
                      error);
    return store_string(value, replace_all("[\\h,]+$", bare, ""));
}

/* gpu_checker.py's partitions went through a shell, which took quotes away. */
static gboolean read_words(const Value *value, GError **error G_GNUC_UNUSED)
{
    return store_list(value, text_split(value->text, LIST_SEPARATORS "\"'"));
}

/* gpu_checker.py's recipients went through a shell too. */
static gboolean read_recipients(const Value *value, GError **error)
{
    g_autofree char *unnamed =
        replace_all("(?<![^\\s,;])(?:\"[^\"]*+\"\\h*+|[^\\s,;<>@\"]++\\h*+){0,9}<([^<>\\s]*+)>",
                    value->text, " \\1 ");
    g_autofree char *bare = replace_all("(?<![^\\s,])'|'(?![^\\s,])|\"|(?<=\\S);", unnamed, " ");
    g_auto(GStrv) words = text_split(bare, LIST_SEPARATORS);

    for (char **word = words; *word; word++) {
        if (!address_is_valid(*word))
            return refuse(value, *word, "a mail address", NULL, error);
    }
    return store_list(value, g_steal_pointer(&words));
}

static gboolean read_arguments(const Value *value, GError **error)
{
    char **arguments = NULL;

    if (!*value->text)
        return store_list(value, g_new0(char *, 1));
    if (!g_shell_parse_argv(value->text, NULL, &arguments, NULL))
        return error_set(error,
                         "not a command: it is only a comment, or a quote or \\ is not closed");
    return store_list(value, arguments);
}

typedef enum { FIELD_IS_SCALAR, FIELD_IS_STRING, FIELD_IS_LIST } FieldKind;

typedef enum {
    FORM_WORD,  /* one line, not empty */
    FORM_LINE,  /* one line */
    FORM_ITEMS, /* any number of lines */
    FORM_TEXT,  /* the same, and quotes, # and ; are part of it */
} Form;

static const struct {
    gboolean (*read)(const Value *value, GError **error);
    FieldKind field;
    Form form;
} types[] = {
    [TYPE_BOOLEAN] = { read_boolean, FIELD_IS_SCALAR, FORM_WORD },
    [TYPE_NUMBER] = { read_number, FIELD_IS_SCALAR, FORM_WORD },
    [TYPE_REAL] = { read_real, FIELD_IS_SCALAR, FORM_WORD },
    [TYPE_CHOICE] = { read_choice, FIELD_IS_SCALAR, FORM_WORD },
    [TYPE_QUOTA] = { read_quota, FIELD_IS_SCALAR, FORM_WORD },
    [TYPE_STATES] = { read_states, FIELD_IS_SCALAR, FORM_ITEMS },
    [TYPE_LINE] = { read_text, FIELD_IS_STRING, FORM_LINE },
    [TYPE_SCRIPT] = { read_text, FIELD_IS_STRING, FORM_TEXT },
    [TYPE_SIGNATURE] = { read_signature, FIELD_IS_STRING, FORM_TEXT },
    [TYPE_PATH] = { read_path, FIELD_IS_STRING, FORM_LINE },
    [TYPE_SERVER] = { read_server, FIELD_IS_STRING, FORM_LINE },
    [TYPE_URL] = { read_url, FIELD_IS_STRING, FORM_LINE },
    [TYPE_SENDER] = { read_sender, FIELD_IS_STRING, FORM_LINE },
    [TYPE_DOMAIN] = { read_domain, FIELD_IS_STRING, FORM_LINE },
    [TYPE_METRIC] = { read_metrics, FIELD_IS_STRING, FORM_LINE },
    [TYPE_METRICS] = { read_metrics, FIELD_IS_STRING, FORM_ITEMS },
    [TYPE_FILTERS] = { read_filters, FIELD_IS_STRING, FORM_LINE },
    [TYPE_HOSTS] = { read_hosts, FIELD_IS_STRING, FORM_ITEMS },
    [TYPE_LIST] = { read_list, FIELD_IS_STRING, FORM_ITEMS },
    [TYPE_MOUNTS] = { read_mounts, FIELD_IS_STRING, FORM_ITEMS },
    [TYPE_GPUS] = { read_gpus, FIELD_IS_STRING, FORM_ITEMS },
    [TYPE_WORDS] = { read_words, FIELD_IS_LIST, FORM_ITEMS },
    [TYPE_RECIPIENTS] = { read_recipients, FIELD_IS_LIST, FORM_ITEMS },
    [TYPE_ARGUMENTS] = { read_arguments, FIELD_IS_LIST, FORM_TEXT },
};

/* A setting that is indented by mistake becomes part of the value above it. */
static gboolean check_indented_keys(const Setting *row, const char *text, GError **error)
{
    const char *delimiter = types[row->type].form == FORM_TEXT ? "\\h+=" : "\\h*[=:]";
    g_autofree const char **keys = config_keys(row->section);

    if (!strchr(text, '\n'))
        return TRUE;
    for (const char **key = keys; *key; key++) {
        g_autofree char *pattern = g_strconcat("\\n", *key, delimiter, NULL);

        if (g_regex_match_simple(pattern, text, G_REGEX_CASELESS, 0))
            return error_set(error,
                             "%s is indented below it, and so would be part of its value; "
                             "start both in the same column",
                             *key);
    }
    return TRUE;
}

static gboolean check_form(const Setting *row, const char *text, GError **error)
{
    Form form = types[row->type].form;
    gboolean literal = form == FORM_TEXT || row->flags & (SETTING_OLD | SETTING_SECRET);

    if (form == FORM_WORD && !*text)
        return error_set(error, "there is no value; give one, or remove the line");
    if (form <= FORM_LINE && strchr(text, '\n'))
        return error_set(error, "the value takes one line, but an indented line continues it");
    if (!literal && has_comment(text))
        return error_set(error, "the value has a # or ; in it; " COMMENT_HINT);
    if (!literal && is_quoted(text))
        return error_set(error, "the value is in quotes; leave them out");
    return TRUE;
}

/* A list's text without its comments. The caller frees it. */
static char *take_items(const Setting *row, const char *text)
{
    /* A list that was pasted from a web page may have no-break spaces between its items. */
    g_autofree char *plain = replace_all("\\p{Zs}", text, " ");

    /* In "gpu07;gpu08" and "a@x ; b@y" it may be meant as a comma, so it stays, and is refused. */
    if (row->type == TYPE_HOSTS)
        return replace_all(
            "(?m)(#|(?<![^\\s,]);|;(?!(?:[A-Za-z][^\\s,\\d]*+\\d[^\\s,]*+[\\h,]*+)++$)).*", plain,
            "");
    if (row->type == TYPE_RECIPIENTS)
        return replace_all("(?<![^\\s,])(#|;(?!.*@)).*", plain, "");
    g_autofree char *items = replace_all("(?<![^\\s,])[#;].*", plain, "");
    return replace_all(";", items, ",");
}

/* A section whose "nodes" had only a comment would apply to every node. */
static gboolean needs_a_value(const Setting *row)
{
    if (g_str_equal(row->section, TABLE_IDLE))
        return (row->flags & SETTING_SELECTOR) != 0;
    return table_is_named(row->section);
}

gboolean value_set(const Setting *row, gpointer base, const char *text, const char *directory,
                   GError **error)
{
    g_autofree char *copy =
        types[row->type].form == FORM_ITEMS ? take_items(row, text) : g_strdup(text);
    const char *stripped = g_strstrip(copy);
    Value value = { row, stripped, directory, G_STRUCT_MEMBER_P(base, row->offset) };

    if (!*stripped && has_comment(text) && needs_a_value(row))
        return error_set(error, "the value is only a comment; give one, or remove the line");
    if (!*stripped && row->fallback && types[row->type].field == FIELD_IS_STRING)
        value.text = row->fallback;
    return check_indented_keys(row, text, error) && check_form(row, stripped, error) &&
           types[row->type].read(&value, error);
}

static gboolean row_is_of(const Setting *row, const char *section)
{
    return section ? g_str_equal(row->section, section) : !table_is_named(row->section);
}

void value_set_defaults(const char *section, gpointer base)
{
    for (const Setting *row = table_rows; row->section; row++) {
        if (row_is_of(row, section) && row->fallback)
            value_set(row, base, row->fallback, "/", NULL);
    }
}

void value_clear_all(const char *section, gpointer base)
{
    for (const Setting *row = table_rows; row->section; row++) {
        if (!row_is_of(row, section))
            continue;
        if (types[row->type].field == FIELD_IS_STRING)
            g_free(G_STRUCT_MEMBER(char *, base, row->offset));
        else if (types[row->type].field == FIELD_IS_LIST)
            g_strfreev(G_STRUCT_MEMBER(char **, base, row->offset));
    }
}

void value_free_all(const char *section, gpointer base)
{
    value_clear_all(section, base);
    g_free(base);
}

void value_borrow(const Setting *row, gpointer to, gconstpointer from)
{
    gsize size = sizeof(int);

    if (types[row->type].field != FIELD_IS_SCALAR)
        size = sizeof(gpointer);
    else if (row->type == TYPE_REAL)
        size = sizeof(double);
    else if (row->type == TYPE_QUOTA)
        size = sizeof(Quota);
    memcpy((char *)to + row->offset, (const char *)from + row->offset, size);
}
