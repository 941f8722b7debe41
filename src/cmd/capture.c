/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cmd/capture.h"

#include <fcntl.h>
#include <unistd.h>

#include "util/text.h"

enum {
    PIPE_BYTES = 65536
};

Capture capture_begin(void)
{
    int ends[2] = { -1, -1 };
    int original = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);

    if (original >= 0 && pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0) {
        dup2(ends[1], STDERR_FILENO);
        close(ends[1]);
        return (Capture){ original, ends[0] };
    }
    if (original >= 0)
        close(original);
    return (Capture){ -1, -1 };
}

char *capture_end(const Capture *capture)
{
    g_autofree char *bytes = g_malloc0(PIPE_BYTES + 1);
    g_auto(GStrv) lines = NULL;
    GString *text = g_string_new(NULL);

    if (capture->original >= 0) {
        lines = text_split(read(capture->held, bytes, PIPE_BYTES) > 0 ? bytes : NULL, "\n");
        dup2(capture->original, STDERR_FILENO);
        close(capture->original);
        close(capture->held);
    }
    for (char **line = lines; line && *line; line++) {
        text_append_clean(text, *line, -1);
        g_string_append_c(text, '\n');
    }
    return g_string_free(text, FALSE);
}
