/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A board that is swapped without a reboot, as in a virtual machine, leaves its lines in the log.
 * Those of the replace class that a probe saw while it was still there no longer count. Later ones
 * may be about either board, so only a handback puts them in doubt.
 */
#include "nvidia/private.h"

#include "model/handback.h"

#define SEEN "replace seen"
#define ENDED "replace done"
#define FITTED "fitted before boot"

static gboolean calls_for_board(const KernelEvent *event)
{
    return event->stamp_s >= 0 && xid_describe(event).class == XID_CLASS_REPLACE;
}

gboolean swap_has_ended(const Judge *judge, const KernelEvent *event)
{
    return calls_for_board(event) &&
           event->stamp_s <= memo_get_stamp(judge->memo, ENDED, event->pci);
}

static void note_swap(const Judge *judge, const char *pci)
{
    g_autoptr(GKeyFile) before = memo_load(judge->criteria->memo);

    /* The known boards change only after a run's last probe, so the memo must tell the others. */
    if (!memo_is_of_boot(before, judge->snapshot->boot_id))
        memo_set_stamp(judge->memo, FITTED, pci, 0);
    if (memo_get_stamp(judge->memo, FITTED, pci) >= 0)
        return;
    memo_set_stamp(judge->memo, ENDED, pci, memo_get_stamp(judge->memo, SEEN, pci));
    handback_set_end_for_board(judge->memo, pci, judge->snapshot->log_end_s);
}

static void note_lines(const Judge *judge, const Nvidia *nvidia, const char *pci)
{
    FOR_EACH (const KernelEvent, event, nvidia->events) {
        if (g_str_equal(event->pci, pci) && calls_for_board(event) &&
            event->stamp_s > memo_get_stamp(judge->memo, SEEN, pci))
            memo_set_stamp(judge->memo, SEEN, pci, event->stamp_s);
    }
}

void swap_update_memo(const Judge *judge, const Nvidia *nvidia)
{
    FOR_EACH (const Gpu, gpu, nvidia->gpus) {
        const GpuId *known = gpu_id_array_find(judge->criteria->boards, gpu->id.pci);

        if (known && gpu_id_differs(known, &gpu->id))
            note_swap(judge, gpu->id.pci);
        else if (gpu->id.pci)
            note_lines(judge, nvidia, gpu->id.pci);
    }
}
