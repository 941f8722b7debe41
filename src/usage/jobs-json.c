/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The JSON of workloads, which is also the format of the files in publish_dir, and so is read too.
 */
#include "usage/private.h"

#include <string.h>

#include "report/json.h"
#include "util/text.h"

enum { MAX_TEXT = 400 };

const char *const use_names[] = {
    [USE_UNKNOWN] = "unknown", [USE_BUSY] = "busy", [USE_IDLE] = "idle", NULL
};

const char *const state_names[] = { [WORKLOAD_RUNNING] = "running",
                                    [WORKLOAD_SUSPENDED] = "suspended",
                                    [WORKLOAD_FINISHED] = "finished",
                                    NULL };

/* As the JSON spells each reason, and as tables show it where that differs. */
static const struct {
    const char *name;
    const char *label;
} reasons[] = {
    [WHY_NONE] = { NULL, NULL },
    [WHY_NO_PROCESS] = { "no process", NULL },
    [WHY_RECENT_WORK] = { "at work just now", "busy a short time ago" },
    [WHY_VIDEO] = { "video work", NULL },
    [WHY_NEVER_USED] = { "never used", NULL },
    [WHY_NO_CONTAINER] = { "no container is running", NULL },
    [WHY_OUT_OF_SIGHT] = { "other work on the node may be its own", NULL },
    [WHY_TOO_YOUNG] = { "younger than the window", "started less than window_s ago" },
    [WHY_NOT_HELD] = { "beyond those that it holds", "not allocated to it" },
    [WHY_FAULTY] = { "a GPU is faulty", NULL },
    [WHY_NO_SAMPLES] = { "no samples", NULL },
    [WHY_FEW_SAMPLES] = { "too few samples", NULL },
    [WHY_BLANK_SAMPLE] = { "a sample has no figure", "a sample has no reading" },
    [WHY_MIG] = { "MIG has no utilisation figure", "MIG gives no utilisation" },
    [WHY_NO_ANSWER] = { "Prometheus gave no answer", NULL },
    [WHY_WARNING] = { "Prometheus gave a warning", NULL },
    [WHY_NO_SERIES] = { "Prometheus has no figures", "Prometheus has no readings" },
    [WHY_NO_METRICS] = { "no GPU metrics", NULL },
    [WHY_POD_NOT_NAMED] = { "no series names the pod", "no metric has the name of the pod" },
};

const char *const mail_names[] = {
    [OWNER_MAIL_NONE] = NULL,
    [OWNER_MAIL_QUEUED] = "queued",
    [OWNER_MAIL_DRY_RUN] = "would mail",
    [OWNER_MAIL_SENT_BEFORE] = "told already",
    [OWNER_MAIL_EXEMPT] = "exempt",
    [OWNER_MAIL_NO_ADDRESS] = "no address",
    [OWNER_MAIL_FAILED] = "failed",
    [OWNER_MAIL_CANCELLED] = "cancelled",
    [OWNER_MAIL_WOULD_CANCEL] = "would cancel",
};

/* Why the GPU has its verdict, where the readings do not show it. */
static UseReason find_reason(const GpuUse *gpu)
{
    return gpu->why == WHY_NONE && !gpu->id.uuid ? WHY_NO_PROCESS : gpu->why;
}

const char *jobs_label_reason(const GpuUse *gpu)
{
    UseReason why = find_reason(gpu);

    return reasons[why].label ? reasons[why].label : reasons[why].name;
}

int jobs_count_cells(const Workload *workload)
{
    const Timeline *timeline = &workload->timeline;
    gint64 age_s = workload->counted - workload->launched;
    gint64 count = timeline->cell_s > 0 ? (age_s + timeline->cell_s - 1) / timeline->cell_s : 0;

    for (int i = 0; i < TIMELINE_CELLS; i++) {
        if (timeline->cells[i].seconds > 0)
            count = MAX(count, i + 1);
    }
    return (int)CLAMP(count, 0, TIMELINE_CELLS);
}

static void put(json_t *object, const char *key, json_t *value)
{
    json_object_set_new_nocheck(object, key, value);
}

static json_t *json_gpu(const Holding *holding, const GpuUse *gpu)
{
    json_t *object = json_device(&gpu->id, gpu->model, gpu->mig_index);

    put(object, "node", json_text(holding->node));
    put(object, "utilization_percent", json_percent(gpu->now.compute_percent));
    put(object, "video_percent", json_percent(gpu->now.video_percent));
    put(object, "memory_controller_percent", json_percent(gpu->now.controller_percent));
    put(object, "mean_percent", json_percent(gpu->mean_percent));
    put(object, "life_mean_percent", json_percent(mean_percent(gpu->life)));
    put(object, "memory_used_mib", json_reading(gpu->memory_used_mib));
    put(object, "peak_memory_mib", json_reading(gpu->peak_memory_mib));
    put(object, "memory_total_mib", json_reading(gpu->memory_total_mib));
    put(object, "verdict", json_string(use_names[gpu->use]));
    put(object, "why", json_text(reasons[find_reason(gpu)].name));
    return object;
}

static json_t *json_hours(const Workload *workload, double seconds)
{
    return workload->shares ? json_null() : json_real(seconds / HOUR_S);
}

static void put_account(json_t *object, const Workload *workload)
{
    json_t *cells = json_array();

    for (int i = 0, count = jobs_count_cells(workload); i < count; i++)
        json_array_append_new(cells,
                              json_percent(round(mean_percent(workload->timeline.cells[i]))));
    put(object, "gpu_hours", json_hours(workload, workload->life.held_s));
    put(object, "sampled_gpu_hours", json_hours(workload, workload->life.use.seconds));
    put(object, "idle_gpu_hours", json_hours(workload, workload->life.idle_s));
    put(object, "mean_percent", json_percent(mean_percent(workload->life.use)));
    put(object, "cpus_held", json_reading(workload->cpus > 0 ? workload->cpus : -1));
    put(object, "cpu_percent", json_percent(mean_percent(workload->cpu)));
    put(object, "advice", json_text(workload->advice));
    put(object, "timeline",
        json_pack("{sI so}", "step_s", (json_int_t)workload->timeline.cell_s, "percent", cells));
}

json_t *jobs_json_workload(const Workload *workload)
{
    json_t *gpus = json_array();
    json_t *object =
        json_pack("{ss so so so so so so so so ss so so so si ss so so so}", "kind", workload->kind,
                  "id", json_text(workload->id), "squeue_id",
                  json_text(workload_is_pod(workload) ? NULL : workload->handle), "name",
                  json_text(workload->name), "user", json_text(workload->user), "owner",
                  json_text(workload->owner), "account", json_text(workload->account), "qos",
                  json_text(workload->qos), "partition", json_text(workload->partition), "state",
                  state_names[workload->state], "launched", json_time(workload->launched),
                  "started", json_time(workload->started), "ended",
                  json_time(workload->state == WORKLOAD_FINISHED ? workload->ended : 0),
                  "gpus_held", workload_count_gpus(workload), "verdict", use_names[workload->use],
                  "why", json_text(reasons[workload->why].name), "idle_for_s",
                  json_reading(workload->idle_for_s > 0 ? workload->idle_for_s : -1), "mail",
                  json_text(mail_names[workload->mail]));

    put_account(object, workload);
    FOR_EACH (const Holding, holding, workload->holdings) {
        for (guint j = 0; j < holding_size(holding); j++)
            json_array_append_new(gpus, json_gpu(holding, holding_gpu(holding, j)));
    }
    put(object, "gpus", gpus);
    return object;
}

json_t *jobs_report_json(const JobList *list, gboolean idle_only)
{
    json_t *workloads = json_array();

    FOR_EACH (const Workload, workload, list->running) {
        if (!idle_only || workload->use == USE_IDLE)
            json_array_append_new(workloads, jobs_json_workload(workload));
    }
    for (guint i = 0; !idle_only && i < list->records->len; i++)
        json_array_append_new(workloads, jobs_json_workload(list->records->pdata[i]));
    return json_document("workloads", workloads);
}

/* Reading it back. The file is its user's, who may have changed it. */

static char *get_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text_clean(text, MAX_TEXT) : NULL;
}

static double get_number(const json_t *value, double otherwise)
{
    return json_is_number(value) ? CLAMP(json_number_value(value), 0, 1e11) : otherwise;
}

static double get_real(const json_t *object, const char *key, double otherwise)
{
    return get_number(json_object_get(object, key), otherwise);
}

static int get_int(const json_t *object, const char *key)
{
    return (int)fmin(get_real(object, key, -1), G_MAXINT);
}

static Mean mean_of(double percent, double seconds)
{
    return isnan(percent) ? (Mean){ 0 } : (Mean){ seconds, fmin(percent, 1e6) * seconds };
}

static guint get_choice(const json_t *object, const char *key, const char *const *names)
{
    guint value = 0;
    g_autofree char *word = get_text(object, key);

    return word && text_choose(names, word, &value) ? value : 0;
}

static UseReason get_reason(const json_t *object)
{
    const char *name = json_string_value(json_object_get(object, "why"));

    for (guint why = 0; why < G_N_ELEMENTS(reasons); why++) {
        if (g_strcmp0(reasons[why].name, name) == 0)
            return why;
    }
    return WHY_NONE;
}

static void read_gpu(Workload *workload, const json_t *object)
{
    g_autofree char *node = get_text(object, "node");
    GpuUse *gpu = workload_add_row(workload, node ? node : "-");

    gpu->id = (GpuId){ get_int(object, "index"), get_text(object, "pci"), get_text(object, "uuid"),
                       get_text(object, "serial") };
    gpu->model = get_text(object, "model");
    gpu->mig_index = get_int(object, "mig_device");
    gpu->now = (Load){ 0, get_real(object, "utilization_percent", NAN),
                       get_real(object, "video_percent", NAN),
                       get_real(object, "memory_controller_percent", NAN) };
    gpu->mean_percent = get_real(object, "mean_percent", NAN);
    gpu->life = mean_of(get_real(object, "life_mean_percent", NAN), 1);
    gpu->memory_used_mib = get_int(object, "memory_used_mib");
    gpu->peak_memory_mib = get_int(object, "peak_memory_mib");
    gpu->memory_total_mib = get_int(object, "memory_total_mib");
    gpu->use = get_choice(object, "verdict", use_names);
    gpu->why = get_reason(object);
    ((Holding *)workload->holdings->pdata[workload->holdings->len - 1])->count -=
        gpu->why == WHY_NOT_HELD;
}

static void read_account(Workload *workload, const json_t *object)
{
    const json_t *timeline = json_object_get(object, "timeline");
    const json_t *cells = json_object_get(timeline, "percent");

    workload->shares = !json_is_number(json_object_get(object, "gpu_hours"));
    workload->life.held_s = get_real(object, "gpu_hours", 0) * HOUR_S;
    workload->life.idle_s = get_real(object, "idle_gpu_hours", 0) * HOUR_S;
    workload->life.use = mean_of(get_real(object, "mean_percent", NAN),
                                 get_real(object, "sampled_gpu_hours", 1) * HOUR_S);
    workload->cpus = get_int(object, "cpus_held");
    workload->cpu = mean_of(get_real(object, "cpu_percent", NAN), 1);
    workload->advice = get_text(object, "advice");
    workload->timeline.cell_s = (gint64)get_real(timeline, "step_s", 0);
    for (gsize i = 0; i < MIN(json_array_size(cells), TIMELINE_CELLS); i++)
        workload->timeline.cells[i] = mean_of(get_number(json_array_get(cells, i), NAN), 1);
}

Workload *jobs_json_parse(const json_t *object, gint64 taken)
{
    g_autofree char *id = get_text(object, "id");
    g_autofree char *handle = get_text(object, "squeue_id");
    const json_t *gpus = json_object_get(object, "gpus");

    if (!id || !handle)
        return NULL;
    Workload *workload = workload_new(WORKLOAD_SLURM_JOB, id, "");
    workload->parent = strpbrk(handle, "_+") ? g_strndup(handle, strcspn(handle, "_+")) : NULL;
    workload->handle = g_steal_pointer(&handle);
    workload->name = get_text(object, "name");
    workload->user = get_text(object, "user");
    workload->account = get_text(object, "account");
    workload->qos = get_text(object, "qos");
    workload->partition = get_text(object, "partition");
    workload->state = get_choice(object, "state", state_names);
    workload->launched = (gint64)get_real(object, "launched", 0);
    workload->started = (gint64)get_real(object, "started", 0);
    workload->ended = (gint64)get_real(object, "ended", 0);
    workload->counted = workload->ended ? workload->ended : taken;
    workload->use = get_choice(object, "verdict", use_names);
    workload->why = get_reason(object);
    workload->idle_for_s = (gint64)get_real(object, "idle_for_s", 0);
    read_account(workload, object);
    for (gsize i = 0; i < json_array_size(gpus); i++)
        read_gpu(workload, json_array_get(gpus, i));
    return workload;
}
