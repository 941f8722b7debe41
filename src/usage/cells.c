/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The cells that the tables of ps and jobs share. What is not known is shown as "-". */
#include "usage/private.h"

void cell_number(Table *table, int number)
{
    if (number < 0)
        table_add(table, "-");
    else
        table_addf(table, "%d", number);
}

void cell_gpu_index(Table *table, int index, int mig_index)
{
    if (index >= 0 && mig_index >= 0)
        table_addf(table, "%d/%d", index, mig_index);
    else
        cell_number(table, index);
}

void cell_percent(Table *table, double percent)
{
    if (percent >= 0)
        table_addf(table, percent > 0 && percent < 9.95 ? "%.1f%%" : "%.0f%%", percent);
    else
        table_add(table, "-");
}

void cell_memory(Table *table, int used_mib, int total_mib)
{
    static const char full[] = "##########";
    static const char empty[] = "..........";
    const int width = sizeof full - 1;

    if (used_mib < 0 || total_mib <= 0) {
        cell_number(table, used_mib);
        table_add(table, NULL);
        return;
    }
    int filled = (int)(((gint64)MIN(used_mib, total_mib) * width + total_mib / 2) / total_mib);
    table_addf(table, "%d/%d", used_mib, total_mib);
    table_addf(table, "[%.*s%.*s]", filled, full, width - filled, empty);
}

json_t *json_percent(double percent)
{
    return isfinite(percent) && percent >= 0 ? json_real(percent) : json_null();
}
