#include "cli/viewers/advice.h"

#include <stdio.h>
#include <string.h>

#define AMPLE_HEADROOM 2.0
#define NEAR_THE_ROOF 0.5

static bool is(const json_t *record, const char *key, const char *value)
{
    return strcmp(member_text(record, key), value) == 0;
}

static const char *remedy_for_stage(const json_t *stage)
{
    if (is(stage, "bound", "launch"))
        return "its blocks are too small to fill the GPU, so raise --block, or --latency for a "
               "radio";
    if (is(stage, "type", "classify") && is(stage, "unit", "fp32"))
        return "it runs without tensor cores, so give it fewer signals, or try precision=fp16";
    if (is(stage, "unit", "cpu"))
        return "decimate before it, or give it more --threads or a GPU";
    if (!(member_number(stage, "roof_fraction") >= NEAR_THE_ROOF))
        return "it is well under its roof, so try a larger --block, or decimate before it";
    if (is(stage, "bound", "fp64"))
        return "it is near the card's limit for double precision, so give it less: decimate before "
               "it";
    return is(stage, "bound", "memory")
               ? "it is near the memory's limit, so only less data helps: decimate before it"
               : "it is near the arithmetic's limit, so shorten its filter, search or overlap";
}

static const char *remedy_for(const subscriber *s, const char *bottleneck)
{
    static const char *const chores[][2] = {
        {"reading", "use a faster disk, or an input of integers that is not compressed"},
        {"upload", "send fewer bytes a sample, such as cs16 or cu8 in place of floats"},
        {"download", "decimate or average more on the device, so that less comes back"},
        {"writing", "write less or to a faster disk, and see that no receiver is slow"},
    };
    const json_t *input = json_object_get(s->graph, "input");
    if (strcmp(bottleneck, "reading") == 0 && is(input, "name", "-"))
        return "the program that feeds it sets the pace, so look there";
    if (strcmp(bottleneck, "reading") == 0 && strncmp(member_text(input, "name"), "scene:", 6) == 0)
        return "making the scene takes the time, so generate it into a file first";
    for (size_t i = 0; i < json_array_size(s->stages); i++)
        if (is(json_array_get(s->stages, i), "id", bottleneck))
            return remedy_for_stage(json_array_get(s->stages, i));
    for (size_t i = 0; i < sizeof chores / sizeof *chores; i++)
        if (strcmp(bottleneck, chores[i][0]) == 0)
            return chores[i][1];
    return "see the stages' timings";
}

sentence advise(const subscriber *s)
{
    sentence out;
    char *const text = out.text;
    const size_t size = sizeof out.text;
    const run_state state = subscriber_state(s);
    const char *bottleneck = member_text(s->run, "bottleneck");
    const double headroom = member_number(s->run, "headroom");
    const bool is_live = json_is_true(json_object_get(json_object_get(s->graph, "input"), "live"));
    if (state == RUN_AWAITED)
        snprintf(text, size, "No run has been heard yet: start one with --telemetry %.100s.",
                 s->endpoint);
    else if (state == RUN_SILENT)
        snprintf(text, size, "The run has gone silent: it was killed, or the link to it is down.");
    else if (*member_text(s->run, "error"))
        snprintf(text, size, "The run failed: %.280s.", member_text(s->run, "error"));
    else if (!(member_number(s->run, "samples") > 0))
        snprintf(text, size, "No sample has come yet: check the input.");
    else if (is_live && headroom >= AMPLE_HEADROOM && member_number(s->run, "gaps") > 0)
        snprintf(text, size,
                 "The run is fast enough, yet it has had gaps: raise --buffer, or check the "
                 "radio's link.");
    else if (is_live && headroom >= AMPLE_HEADROOM)
        snprintf(text, size,
                 "Only the input's own pace limits the run: it could take %.0f times the rate "
                 "before %.40s would.",
                 headroom, bottleneck);
    else
        snprintf(text, size, "The run %s limited by %.40s%s: %s.",
                 state == RUN_ENDED ? "was" : "is", bottleneck,
                 !is_live       ? ""
                 : headroom < 1 ? ", and cannot keep up"
                                : ", with little to spare",
                 remedy_for(s, bottleneck));
    return out;
}
