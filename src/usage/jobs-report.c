/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The table of jobs, the report on one of them, and the table in the mail to an owner. */
#include "usage/private.h"

#include "util/text.h"

static const Tint tints[] = {
    [USE_UNKNOWN] = TINT_FAINT, [USE_BUSY] = TINT_GOOD, [USE_IDLE] = TINT_WARNING
};

const char *jobs_report_noun(const Workload *workload)
{
    return workload_is_pod(workload) ? "pod" : "job";
}

static void add_verdict(Table *table, const GpuUse *gpu)
{
    const char *reason = jobs_label_reason(gpu);

    table_addf(table, "%s%s%s", use_names[gpu->use], reason ? ": " : "", text_or_empty(reason));
    table_tint(table, tints[gpu->use]);
}

/* The mail */

char *jobs_report_handles(const GPtrArray *tasks, FoldFunc fold)
{
    g_autoptr(GPtrArray) handles = g_ptr_array_new();

    FOR_EACH (const Workload, task, tasks)
        g_ptr_array_add(handles, task->handle);
    /* A single one may be a pod, and libslurm is not called for those. */
    return tasks->len == 1 ? g_strdup(handles->pdata[0]) : fold(handles);
}

static void add_heading_cells(Table *table, const Workload *workload, const char *handles,
                              gint64 idle_for_s)
{
    table_add(table, handles);
    if (!workload_is_pod(workload))
        table_add_or_dash(table, workload->name);
    table_take(table, format_span(idle_for_s));
}

static void add_for_owner(Table *table, const Workload *workload)
{
    FOR_EACH (const Holding, holding, workload->holdings) {
        for (guint i = 0; i < holding_size(holding); i++) {
            const GpuUse *gpu = holding_gpu(holding, i);

            add_heading_cells(table, workload, workload->handle, workload->idle_for_s);
            table_add(table, holding->node);
            cell_gpu_index(table, gpu->id.index, gpu->mig_index);
            cell_percent(table, gpu->mean_percent);
            cell_number(table, gpu->memory_used_mib);
            add_verdict(table, gpu);
        }
    }
}

static void add_array(Table *table, const GPtrArray *tasks, FoldFunc fold)
{
    g_autofree char *handles = jobs_report_handles(tasks, fold);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    gint64 idle_for_s = G_MAXINT64;
    int idle = 0;
    int held = 0;

    FOR_EACH (const Workload, task, tasks) {
        FOR_EACH (const Holding, holding, task->holdings)
            g_ptr_array_add(nodes, holding->node);
        idle_for_s = MIN(idle_for_s, task->idle_for_s);
        idle += MIN(workload_count_use(task, USE_IDLE), workload_count_gpus(task));
        held += workload_count_gpus(task);
    }
    add_heading_cells(table, tasks->pdata[0], handles, idle_for_s);
    table_take(table, fold(nodes));
    table_add(table, "-");
    table_add(table, "-");
    table_add(table, "-");
    table_addf(table, "idle: %d of the %d GPUs of %u tasks", idle, held, tasks->len);
}

void jobs_report_for_owner(const GPtrArray *groups, FoldFunc fold, GString *out)
{
    const Workload *first = ((const GPtrArray *)groups->pdata[0])->pdata[0];
    g_autofree char *headings = g_strconcat(workload_is_pod(first) ? "POD" : "JOB\tNAME",
                                            "\t>IDLE FOR\tNODE\tGPU\t>MEAN\t>MIB\tUSE", NULL);
    g_autoptr(Table) table = table_new(headings);

    FOR_EACH (const GPtrArray, group, groups) {
        if (group->len > 1)
            add_array(table, group, fold);
        else
            add_for_owner(table, group->pdata[0]);
    }
    table_render(table, FALSE, out);
}

void jobs_report_messages(const JobList *list, GString *out)
{
    g_return_if_fail(list->messages);
    FOR_EACH (const Message, message, list->messages) {
        g_autofree char *to = g_strjoinv(", ", message->to);
        g_autofree char *cc = g_strjoinv(", ", message->cc);

        g_string_append_printf(out, "\nTo: %s\n", to);
        if (*cc)
            g_string_append_printf(out, "Cc: %s\n", cc);
        if (message->reply_to) {
            g_autofree char *reply_to = g_strjoinv(", ", message->reply_to);

            g_string_append_printf(out, "Reply-To: %s\n", reply_to);
        }
        g_string_append_printf(out, "Subject: %s\n\n%s", message->subject, message->body);
    }
}

/* The table */

/* Each row names its workload, so that grep and sort work. */
static void add_workload(Table *table, const Workload *workload, gint64 now, gboolean mail)
{
    g_autofree char *age = format_span(now - workload->started);
    int gpus = workload_count_gpus(workload);
    const char *mail_label =
        workload->mail == OWNER_MAIL_SENT_BEFORE ? "mailed earlier" : mail_names[workload->mail];

    FOR_EACH (const Holding, holding, workload->holdings) {
        for (guint i = 0; i < holding_size(holding); i++) {
            const GpuUse *gpu = holding_gpu(holding, i);

            table_add(table, workload->handle);
            table_add_or_dash(table, workload_is_pod(workload) ? workload->owner : workload->user);
            cell_number(table, gpus);
            table_add(table, age);
            table_add(table, holding->node);
            cell_gpu_index(table, gpu->id.index, gpu->mig_index);
            cell_percent(table, load_percent(&gpu->now));
            cell_percent(table, gpu->mean_percent);
            cell_memory(table, gpu->memory_used_mib, gpu->memory_total_mib);
            add_verdict(table, gpu);
            if (mail)
                table_add(table, g_steal_pointer(&mail_label));
        }
    }
}

static void append_table(const JobList *list, gboolean idle_only, gboolean colour, GString *out)
{
    const Workload *first = list->running->pdata[0];
    guint total = list->running->len;
    guint counts[USE_IDLE + 1] = { 0 };
    gboolean mail = FALSE;

    FOR_EACH (const Workload, workload, list->running) {
        counts[workload->use]++;
        mail |= workload->mail != OWNER_MAIL_NONE;
    }
    g_autofree char *headings = g_strconcat(
        workload_is_pod(first) ? "POD\tOWNER" : "JOB\tUSER",
        "\t>GPUS\t>AGE\tNODE\tGPU\t>NOW\t>MEAN\t>MEMORY (MIB)\t\tUSE", mail ? "\tMAIL" : "", NULL);
    g_autoptr(Table) table = table_new(headings);
    FOR_EACH (const Workload, workload, list->running) {
        if (!idle_only || workload->use == USE_IDLE)
            add_workload(table, workload, list->now, mail);
    }
    table_render(table, colour, out);
    g_string_append_printf(out, "%u %s%s: %u busy, %u idle, %u unknown", total,
                           jobs_report_noun(first), text_plural(total), counts[USE_BUSY],
                           counts[USE_IDLE], counts[USE_UNKNOWN]);
}

/* The report */

static void append_title(const Workload *workload, gint64 now, GString *out)
{
    gboolean is_over = workload->state == WORKLOAD_FINISHED;
    g_autofree char *from = format_time(workload->launched);
    g_autofree char *until = format_time(workload->ended);
    g_autofree char *span = format_span((is_over ? workload->ended : now) - workload->launched);

    g_string_append_printf(out, "%s %s", workload_is_pod(workload) ? "Pod" : "Job",
                           workload->handle);
    if (workload->name)
        g_string_append_printf(out, " (%s)", workload->name);
    if (!workload_is_pod(workload) && workload->user)
        g_string_append_printf(out, " of %s", workload->user);
    g_string_append_printf(out, ": %s; started %s", state_names[workload->state], from);
    if (is_over)
        g_string_append_printf(out, ", ran until %s (%s)\n", until, span);
    else
        g_string_append_printf(out, " (%s ago)\n", span);
}

static void append_sparkline(const Workload *workload, GString *out)
{
    static const char *const bars[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
    const int top = G_N_ELEMENTS(bars) - 1;
    g_autofree char *cell = format_span(workload->timeline.cell_s);

    g_string_append(out, "  Over time:  ");
    for (int i = 0, count = jobs_count_cells(workload); i < count; i++) {
        double percent = mean_percent(workload->timeline.cells[i]);

        g_string_append(out, isnan(percent) ? "?" : bars[MIN(lround(percent * top / 100), top)]);
    }
    g_string_append_printf(out, "  (0 to 100%%, %s each)\n", cell);
}

static void append_totals(const Workload *workload, GString *out)
{
    const Account *life = &workload->life;

    if (workload->shares)
        g_string_append(out, "  GPU-hours:  not counted for a share of a GPU\n");
    else
        g_string_append_printf(out, "  GPU-hours:  %.1f allocated, %.1f sampled, %.1f idle\n",
                               life->held_s / HOUR_S, life->use.seconds / HOUR_S,
                               life->idle_s / HOUR_S);
    if (life->use.seconds > 0) {
        g_string_append_printf(out, "  Mean use:   %.0f%%\n", mean_percent(life->use));
        append_sparkline(workload, out);
    } else {
        g_string_append(out, "  Mean use:   not known; there are no readings\n");
    }
    if (workload->cpu.seconds > 0)
        g_string_append_printf(out, "  CPU use:    %.0f%% of %d CPU%s\n",
                               mean_percent(workload->cpu), workload->cpus,
                               text_plural(workload->cpus));
    else if (!workload_is_pod(workload))
        g_string_append(out, "  CPU use:    not known\n");
    if (workload->advice)
        g_string_append_printf(out, "  Advice:     %s\n", workload->advice);
}

static void append_report(const Workload *workload, gint64 now, GString *out)
{
    gboolean runs = workload->state == WORKLOAD_RUNNING;
    g_autofree char *headings = g_strconcat("\tNODE\tGPU\tMODEL\t>MEAN USE\t>PEAK MEMORY (MIB)\t",
                                            runs ? "\t>MEM-CONTROLLER NOW" : "", NULL);
    g_autoptr(Table) table = table_new(headings);

    g_string_append(out, out->len > 0 ? "\n" : "");
    append_title(workload, now, out);
    append_totals(workload, out);
    FOR_EACH (const Holding, holding, workload->holdings) {
        for (guint i = 0; i < holding_size(holding); i++) {
            const GpuUse *gpu = holding_gpu(holding, i);

            table_add(table, NULL);
            table_add(table, holding->node);
            cell_gpu_index(table, gpu->id.index, gpu->mig_index);
            table_add_or_dash(table, gpu->model);
            cell_percent(table, mean_percent(gpu->life));
            cell_memory(table, gpu->peak_memory_mib, gpu->memory_total_mib);
            if (runs)
                cell_percent(table, gpu->now.controller_percent);
        }
    }
    table_render(table, FALSE, out);
}

void jobs_report_table(const JobList *list, gboolean idle_only, gboolean colour, GString *out)
{
    g_autofree char *window = format_span(list->window_s);

    if (list->running->len > 0)
        append_table(list, idle_only, colour, out);
    else if (!list->by_name)
        g_string_append(out, list->all->len > 0 ? "Nothing holds a GPU in this selection"
                                                : "Nothing holds a GPU");
    if (list->running->len > 0 || !list->by_name)
        g_string_append_printf(out, " (window %s, from %s)\n", window, list->source);
    if (!list->by_name || idle_only)
        return;
    FOR_EACH (const Workload, workload, list->running)
        append_report(workload, list->now, out);
    FOR_EACH (const Workload, record, list->records)
        append_report(record, list->now, out);
}
