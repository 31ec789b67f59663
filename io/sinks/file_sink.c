#include "io/sinks/file_sink.h"

#include <string.h>

iqf_status file_sink_plan(void *state, const sink_request *request, text_list *files)
{
    file_sink *sink = state;
    sink->request = *request;
    return strcmp(request->target, "-") == 0 ? IQF_OK : text_list_add(files, request->target);
}

iqf_status file_sink_open(void *state)
{
    file_sink *sink = state;
    return output_open(&sink->file, sink->request.target);
}

iqf_status file_sink_finish(void *state)
{
    file_sink *sink = state;
    return output_close(&sink->file);
}

void file_sink_release(void *state)
{
    file_sink *sink = state;
    output_abandon(&sink->file);
}
