/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Proof that a GPU was reset. A recovery action of None proves nothing by itself, since most faults
 * never change it. It does once the driver has asked for a reset, with Xid 154 or in an earlier
 * probe's reading. The GPU's lines of the reset class up to that probe then no longer count.
 *
 * With only an Xid 154 to go by, the reset may be long past, and a line that came much later may
 * have followed it. Such a line is doubtful.
 *
 * For each GPU the memo has time stamps of the log: its end when a reading last asked for a reset,
 * the last line that a reset has ended, and the last doubtful one.
 */
#include "nvidia/private.h"

#define ASKED "reset asked"
#define ENDED "reset done"
#define DOUBTFUL "reset doubtful"

enum { AFTERMATH_S = 3600 };

static gboolean calls_for_reset(const KernelEvent *event)
{
    return !event->is_switch && event->stamp_s >= 0 && xid_describe(event).class == XID_CLASS_RESET;
}

gboolean reset_has_ended(const Judge *judge, const KernelEvent *event)
{
    return calls_for_reset(event) &&
           event->stamp_s <= memo_get_stamp(judge->memo, ENDED, event->pci);
}

gboolean reset_may_have_ended(const Judge *judge, const KernelEvent *event)
{
    return calls_for_reset(event) &&
           event->stamp_s <= memo_get_stamp(judge->memo, DOUBTFUL, event->pci);
}

/* The GPU's latest Xid 154 that asks for a reset and still counts, or NULL. */
static const KernelEvent *find_request(const Judge *judge, const Nvidia *nvidia, const char *pci)
{
    const KernelEvent *latest = NULL;

    FOR_EACH (const KernelEvent, event, nvidia->events) {
        if (event->number == XID_RECOVERY_ACTION && g_str_equal(event->pci, pci) &&
            calls_for_reset(event) && !reset_has_ended(judge, event) &&
            !kernel_is_acknowledged(judge, event->stamp_s) &&
            (!latest || event->stamp_s > latest->stamp_s))
            latest = event;
    }
    return latest;
}

/*
 * When the reset was done at the latest: before the probe began, since the log is read after the
 * readings, and before an Xid 154 that takes the request back.
 */
static double done_by_s(const Nvidia *nvidia, const KernelEvent *request)
{
    double time_s = nvidia->snapshot->uptime_s;

    FOR_EACH (const KernelEvent, event, nvidia->events) {
        if (request && !event->is_switch && event->number == XID_RECOVERY_ACTION &&
            event->detail == 0 && g_str_equal(event->pci, request->pci) &&
            event->stamp_s >= request->stamp_s)
            time_s = MIN(time_s, event->stamp_s);
    }
    return time_s;
}

/* Moves that stamp on to the GPU's last line of the reset class up to that time. */
static void advance(const Judge *judge, const Nvidia *nvidia, const char *name, const char *pci,
                    double time_s)
{
    FOR_EACH (const KernelEvent, event, nvidia->events) {
        if (g_str_equal(event->pci, pci) && calls_for_reset(event) && event->stamp_s <= time_s &&
            event->stamp_s > memo_get_stamp(judge->memo, name, pci))
            memo_set_stamp(judge->memo, name, pci, event->stamp_s);
    }
}

static void watch_gpu(const Judge *judge, const Nvidia *nvidia, const Gpu *gpu)
{
    const NvidiaGpu *own = nvidia_gpu(gpu);
    const char *pci = gpu->id.pci;
    const KernelEvent *request = find_request(judge, nvidia, pci);
    double asked_s = memo_get_stamp(judge->memo, ASKED, pci);
    gboolean was_asked = asked_s >= 0 && !kernel_is_acknowledged(judge, asked_s);
    double time_s = done_by_s(nvidia, request);

    if (own->recovery == RECOVERY_RESET || gpu->state == GPU_NEEDS_RESET || own->until_reset) {
        memo_set_stamp(judge->memo, ASKED, pci, MAX(nvidia->snapshot->log_end_s, MAX(asked_s, 0)));
        return;
    }
    /* The proof waits for a probe that has read the log. */
    if (own->recovery != RECOVERY_NONE || gpu->state != GPU_READ || !own->answers ||
        nvidia->snapshot->log_end_s < 0 ||
        (request && request->stamp_s > nvidia->snapshot->uptime_s))
        return;
    memo_set_stamp(judge->memo, ASKED, pci, -1);
    if (was_asked) {
        advance(judge, nvidia, ENDED, pci, time_s);
    } else if (request) {
        advance(judge, nvidia, ENDED, pci, MIN(time_s, request->stamp_s + AFTERMATH_S));
        advance(judge, nvidia, DOUBTFUL, pci, time_s);
    }
    if (was_asked || request)
        g_ptr_array_add(judge->verdict->resets, g_strdup(pci));
}

void reset_update_memo(const Judge *judge, const Nvidia *nvidia)
{
    FOR_EACH (const Gpu, gpu, nvidia->gpus) {
        if (gpu->id.pci)
            watch_gpu(judge, nvidia, gpu);
    }
}
