/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cmd/commands.h"

#include "check/check.h"
#include "notify/outbox.h"
#include "report/json.h"
#include "usage/filter.h"
#include "usage/idle.h"
#include "usage/jobs-report.h"
#include "usage/pod-use.h"
#include "usage/prometheus-use.h"
#include "usage/reminders.h"
#include "usage/workloads.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/format.h"
#include "util/log.h"

#define DEFAULT_SPAN "30d"

typedef struct {
    gboolean idle;
    gboolean notify;
    gboolean dry_run;
    gboolean no_probe;
    gboolean waste;
    gboolean json;
    char *since;
    char *users;
    char *jobs;
    PodOptions pods;
} Options;

/* What holds GPUs, with its figures. */
typedef struct {
    GPtrArray *workloads;
    gint64 now;
    char *source; /* of the figures */
    Pods *pods;   /* NULL for Slurm's jobs */
} Survey;

static void survey_clear(Survey *survey)
{
    g_clear_pointer(&survey->workloads, g_ptr_array_unref);
    g_free(survey->source);
    pods_free(survey->pods);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Survey, survey_clear)

static GPtrArray *list_workloads(const GPtrArray *jobs, const Options *options)
{
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();

    for (guint i = 0; i < jobs->len; i++) {
        Job *job = jobs->pdata[i];
        g_autofree char *id = g_strdup_printf("%u", job->id);

        if ((!options->users || filter_has(options->users, job->user)) &&
            (!options->jobs || filter_has(options->jobs, id) ||
             filter_has(options->jobs, job->handle)))
            g_ptr_array_add(wanted, job);
    }
    return workloads_from_jobs(wanted);
}

/* Those of the configured nodes that the workloads run on, whatever their state. */
static gboolean choose_nodes(const Site *site, Cluster *cluster, const GPtrArray *workloads,
                             GPtrArray *cases, GError **error)
{
    g_autoptr(GHashTable) used = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) nodes =
        cluster_load(cluster, error) ? select_scope(site, cluster, NULL, error) : NULL;

    for (guint i = 0; i < workloads->len; i++) {
        const GPtrArray *holdings = ((const Workload *)workloads->pdata[i])->holdings;

        for (guint j = 0; j < holdings->len; j++)
            g_hash_table_add(used, ((Holding *)holdings->pdata[j])->node);
    }
    for (guint i = 0; nodes && i < nodes->len; i++) {
        const Node *node = nodes->pdata[i];

        if (g_hash_table_contains(used, node->name))
            g_ptr_array_add(cases, case_new(node_copy(node)));
    }
    return nodes != NULL;
}

/* What is on the GPUs now, and whether they are sound. Without it, the samples have to do. */
static void probe_nodes(const Site *site, Cluster *cluster, StoreHandle *store,
                        const GPtrArray *workloads, GPtrArray *cases)
{
    ExamineOptions options = { .parts = PROBE_HEALTH,
                               .new_keys = NEW_KEYS_KEEP_IF_ABLE,
                               .watch_drains = store->mode == STORE_WRITE,
                               .show_progress = cli_wants_progress() };
    g_autoptr(GError) error = NULL;

    if (workloads->len == 0)
        return;
    if (choose_nodes(site, cluster, workloads, cases, &error))
        check_load_history(site->settings, store, cases);
    if (error || !examine_cases(site, cluster, &options, cases, &error) ||
        !examine_reached_any(cases, &error)) {
        log_failure("%s", error->message);
        return;
    }
    for (guint i = 0; i < cases->len; i++) {
        const Case *c = cases->pdata[i];

        if (c->verdict->result == RESULT_UNKNOWN)
            log_problem("%s: %s", c->node->name, c->verdict->unknown);
    }
}

static void measure(const Settings *settings, StoreHandle *store, const GPtrArray *cases,
                    const GPtrArray *workloads, gint64 now)
{
    workloads_sample(&settings->idle, store, cases, workloads, now);
    if (settings->prometheus.url) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Prometheus) prometheus = prometheus_new(&settings->prometheus, &error);

        if (!prometheus)
            log_failure("%s", error->message);
        metered_read(settings, prometheus, cases, workloads, now);
    }
}

static gboolean survey_jobs(const Site *site, Cluster *cluster, StoreHandle *store,
                            const Options *options, Survey *survey)
{
    const Settings *settings = site->settings;
    g_autoptr(GPtrArray) cases = case_array_new();

    if (!cluster_jobs(cluster))
        return FALSE;
    if (store->mode == STORE_READ)
        store_handle_open(store, settings->misc.state_dir, STORE_READ);
    survey->workloads = list_workloads(cluster->jobs, options);
    if (!options->no_probe)
        probe_nodes(site, cluster, store, survey->workloads, cases);
    survey->now = clock_now();
    survey->source = g_strdup(settings->prometheus.url ? "Prometheus" : "the sweeps' samples");
    measure(settings, store, cases, survey->workloads, survey->now);
    return TRUE;
}

static gboolean survey_pods(const Site *site, StoreHandle *store, const Options *options,
                            Survey *survey)
{
    const Settings *settings = site->settings;
    g_autoptr(GError) error = NULL;

    survey->pods = pods_load(settings, &options->pods, FALSE, &error);
    if (!survey->pods) {
        log_failure("%s", error->message);
        return FALSE;
    }
    /* Of pods, the store knows only who has been told. */
    if (options->dry_run)
        store_handle_open(store, settings->misc.state_dir, STORE_READ);
    survey->workloads = pods_workloads(survey->pods, options->jobs);
    survey->now = clock_now();
    survey->source = pod_use_read(site, store, survey->pods, survey->workloads, !options->no_probe,
                                  cli_wants_progress(), survey->now);
    return TRUE;
}

static GPtrArray *notify(const Settings *settings, StoreHandle *store, Cluster *cluster,
                         const Reminder *reminder, const Survey *survey)
{
    GPtrArray *messages = NULL;

    if (survey->pods)
        pod_use_find_people(survey->pods, survey->workloads);
    messages = remind_owners(settings, store, reminder, survey->workloads, survey->now);
    /* There may be no sweep to forget the pods that have gone. */
    if (survey->pods)
        workloads_record(&settings->idle, store, &(const GPtrArray){ NULL, 0 },
                         &(const GPtrArray){ NULL, 0 }, survey->now);
    remind_expire(store, survey->now);
    if (store->mode == STORE_WRITE)
        outbox_send(settings, store, cluster, NULL, CLOCK_NEVER);
    return messages;
}

static void append_message(const Message *message, GString *out)
{
    g_autofree char *to = g_strjoinv(", ", message->to);
    g_autofree char *cc = g_strjoinv(", ", message->cc);

    g_string_append_printf(out, "\nTo: %s\n", to);
    if (*cc)
        g_string_append_printf(out, "Cc: %s\n", cc);
    g_string_append_printf(out, "Subject: %s\n\n%s", message->subject, message->body);
}

static void print(const Settings *settings, const Options *options, const Survey *survey,
                  const GPtrArray *messages)
{
    const GPtrArray *workloads = survey->workloads;
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    g_autoptr(GString) out = g_string_new(NULL);
    g_autofree char *summary = workloads_summary(workloads);
    g_autofree char *window = format_span(settings->idle.window_s);

    for (guint i = 0; i < workloads->len; i++) {
        if (!options->idle || ((const Workload *)workloads->pdata[i])->use == USE_IDLE)
            g_ptr_array_add(shown, workloads->pdata[i]);
    }
    if (options->json) {
        cli_print_json(workloads_json(shown));
        return;
    }
    workloads_render(shown, survey->now, cli_wants_colour(), out);
    g_string_append_printf(out, "%s (window %s, from %s)\n", summary, window, survey->source);
    for (guint i = 0; options->dry_run && i < messages->len; i++)
        append_message(messages->pdata[i], out);
    cli_print(out->str);
}

static Reminder *prepare_mail(const Settings *settings, StoreHandle *store, const Options *options,
                              GError **error)
{
    if (options->dry_run)
        return reminder_new(&settings->idle, error);
    if (!settings->email.enabled) {
        error_set(error, "--notify needs enabled = true in [email]");
        return NULL;
    }
    log_open(&settings->logger);
    store_handle_open(store, settings->misc.state_dir, STORE_WRITE);
    return remind_lock(settings, error) ? reminder_new(&settings->idle, error) : NULL;
}

static int show_jobs(Cli *cli, const Options *options)
{
    g_autoptr(Cluster) cluster = NULL;
    g_auto(StoreHandle) store = { 0 };
    g_autoptr(Reminder) reminder = NULL;
    g_auto(Survey) survey = { 0 };
    g_autoptr(GPtrArray) messages = NULL;
    g_autoptr(GError) error = NULL;

    if (!cli_load_site(cli, options->notify && !options->dry_run ? CONFIG_REQUIRED : 0))
        return STATUS_TROUBLE;
    if (!options->pods.enabled)
        cluster = cluster_new(cli->settings->misc.slurm_timeout_s, CLOCK_NEVER);
    if (options->notify && !(reminder = prepare_mail(cli->settings, &store, options, &error)))
        return cli_fail(error);
    if (cluster ? !survey_jobs(cli->site, cluster, &store, options, &survey)
                : !survey_pods(cli->site, &store, options, &survey))
        return STATUS_TROUBLE;
    for (guint i = 0; i < survey.workloads->len; i++)
        idle_judge(survey.workloads->pdata[i], &cli->settings->idle, survey.now);
    if (reminder)
        messages = notify(cli->settings, &store, cluster, reminder, &survey);
    print(cli->settings, options, &survey, messages);
    return cli_status();
}

static int show_waste(Cli *cli, const Options *options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Store) store = NULL;
    g_autoptr(GPtrArray) sums = NULL;
    g_autoptr(GString) out = g_string_new(NULL);
    gint64 span_s = 0;

    if (!format_parse_span(options->since ? options->since : DEFAULT_SPAN, &span_s, &error))
        return cli_misuse(cli, "--since: %s", error->message);
    if (!cli_configure(cli, 0))
        return STATUS_TROUBLE;
    store = store_open(cli->settings->misc.state_dir, STORE_READ, &error);
    sums = store ? store_load_waste(store, clock_now() - span_s, &error) : NULL;
    if (!sums)
        return cli_fail(error);
    for (guint i = sums->len; options->users && i-- > 0;) {
        if (!filter_has(options->users, ((const Waste *)sums->pdata[i])->user))
            g_ptr_array_remove_index(sums, i);
    }
    if (options->json)
        json_render(workloads_waste_json(sums), out);
    else
        workloads_render_waste(sums, out);
    cli_print(out->str);
    return STATUS_OK;
}

static int check_and_show(Cli *cli, Options *options)
{
    options->idle |= options->notify;
    if (options->waste && (options->idle || options->jobs))
        return cli_misuse(cli, "--waste cannot go with --idle, --notify or --job");
    if (options->waste && options->pods.enabled)
        return cli_misuse(cli, "--waste is counted by the sweep, for Slurm's jobs only");
    if (pods_misuse(&options->pods, options->users))
        return cli_misuse(cli, "%s", pods_misuse(&options->pods, options->users));
    if (options->since && !options->waste)
        return cli_misuse(cli, "--since needs --waste");
    if (options->dry_run && !options->notify)
        return cli_misuse(cli, "--dry-run needs --notify");
    return options->waste ? show_waste(cli, options) : show_jobs(cli, options);
}

static int jobs(Cli *cli)
{
    Options options = { 0 };
    const GOptionEntry entries[] = {
        { "user", 'u', 0, G_OPTION_ARG_FILENAME, &options.users, "Only these users", "USER,..." },
        { "job", 'j', 0, G_OPTION_ARG_FILENAME, &options.jobs, "Only these jobs", "ID,..." },
        POD_OPTION_ENTRIES(options.pods),
        { "idle", 0, 0, G_OPTION_ARG_NONE, &options.idle, "Only jobs with an idle GPU", NULL },
        { "notify", 0, 0, G_OPTION_ARG_NONE, &options.notify, "And mail their owners", NULL },
        { "dry-run", 0, 0, G_OPTION_ARG_NONE, &options.dry_run, "Print that mail instead", NULL },
        { "no-probe", 0, 0, G_OPTION_ARG_NONE, &options.no_probe,
          "Ask no node; go by the last sweep", NULL },
        { "waste", 0, 0, G_OPTION_ARG_NONE, &options.waste, "Rank users by idle GPU-hours", NULL },
        { "since", 0, 0, G_OPTION_ARG_FILENAME, &options.since, "Over this span (" DEFAULT_SPAN ")",
          "SPAN" },
        { "json", 0, 0, G_OPTION_ARG_NONE, &options.json, "Print one JSON document", NULL },
        { 0 },
    };
    int status = cli_parse(cli, entries, 0, 0) ? check_and_show(cli, &options) : STATUS_TROUBLE;

    g_free(options.since);
    g_free(options.users);
    g_free(options.jobs);
    pods_clear_options(&options.pods);
    return status;
}

const Command command_jobs = {
    .name = "jobs",
    .summary = "Show how well each job uses its GPUs, and mail the owners of idle ones",
    .description = "The figures come from the samples that each sweep stores, or from Prometheus\n"
                   "where [prometheus] url is set. See gpu-checker-usage(7) and\n"
                   "gpu-checker-kubernetes(7).",
    .run = jobs,
};
