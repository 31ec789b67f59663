#include "io/sinks/row_sink.h"

#include <fcntl.h>

static iqf_status begin(row_sink *s)
{
    output_file *file = &s->base.file;
    if (file->committed == 0 && s->write_header)
        s->write_header(&s->base);
    IQF_TRY(output_commit(file));
    if (file->is_regular)
        recent_rows_watch(&s->recent, file);
    return IQF_OK;
}

iqf_status row_sink_open(void *state)
{
    row_sink *s = state;
    IQF_TRY(file_sink_open(state));
    if (s->base.file.is_regular)
        (void)fcntl(s->base.file.fd, F_SETFL, O_APPEND); /* as output_continue has it */
    return begin(s);
}

iqf_status row_sink_continue(row_sink *s)
{
    IQF_TRY(output_continue(&s->base.file, s->base.request.target, OUTPUT_AS_IT_IS));
    return begin(s);
}

iqf_status row_sink_follow(row_sink *s)
{
    output_file *file = &s->base.file;
    if (!file->is_regular || file->error || output_is_untouched(file))
        return IQF_OK;
    output_abandon(file);
    IQF_TRY(output_continue(file, s->base.request.target, OUTPUT_AS_IT_IS));
    if (file->is_regular)
        IQF_TRY(recent_rows_restore(&s->recent, file));
    return begin(s);
}

iqf_status row_sink_finish(void *state)
{
    row_sink *s = state;
    if (!s->base.file.path) /* it could not be opened again */
        return IQF_OK;
    IQF_TRY(row_sink_follow(s));
    return file_sink_finish(state);
}
