#include "io/source.h"

extern const source_type scene_source, sigmf_source, pipe_source, raw_source;

const source_type *source_find(const char *input)
{
    static const source_type *const sources[] = {&scene_source, &sigmf_source, &pipe_source};
    for (size_t i = 0; i < IQF_COUNT(sources); i++)
        if (sources[i]->claims(input))
            return sources[i];
    return &raw_source;
}
