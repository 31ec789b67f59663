/* Everything that a run writes: sinks, receivers, and the values that stages were asked to save. */
#ifndef IQF_OUTPUTS_H
#define IQF_OUTPUTS_H

#include "io/recorder.h"
#include "io/sink.h"
#include "pipeline/display.h"
#include "pipeline/input.h"
#include "pipeline/run_options.h"

typedef struct output {
    outlet *outlet;        /* NULL for saved values */
    const outlet *overlay; /* of events that its sink shows too; or NULL */
    iqf_receiver receiver;
    void *user;

    const sink_type *sink; /* NULL for a receiver */
    void *state;
    char *path;
    bool is_open;

    iqf_stream saved_stream;
    iqf_block saved;
} output;

/* All zero is no outputs. */
typedef struct outputs {
    output *items;
    int count;
    outlet *outlets; /* one a node; in use where it has a `node` */
    int outlet_count;
    const char *folder;
    const atomic_bool *stop;
    display *display; /* which is shown their events */
    iqf_flaw_handler on_flaw;
    void *flaw_user;
    recorder recorder;
    bool is_open;
    int64_t segment, utc_ns, samples_seen;
    text_list files; /* all that opening will create */
} outputs;

/* Chooses and checks the sinks, and marks the nodes that they read. It touches no file. Call
 * outputs_free whatever this returns. */
iqf_status outputs_plan(outputs *o, const recipe *r, graph *g, const input *in,
                        const run_options *options, const atomic_bool *stop);
iqf_status outputs_allocate(outputs *o, iqf_device *device, const input *in);
void outputs_free(outputs *o);

/* Comes before each block that holds anything. The first call opens the files, so an input that
 * gives nothing replaces none. */
iqf_status outputs_enter_segment(outputs *o, const segment *s);
iqf_status outputs_note_flaw(outputs *o, const flaw *f);
iqf_status outputs_note_intake(outputs *o, const intake *in);

/* As outlet_download and outlet_deliver, for every outlet. The block had so many `samples`. */
iqf_status outputs_download(outputs *o, const delivery *d);
iqf_status outputs_write(outputs *o, const delivery *d, int64_t samples);

/* Completes every file that was opened. Returns `status` if that is a failure, with its message,
 * and otherwise the first failure here. */
iqf_status outputs_finish(outputs *o, iqf_status status);

#endif
