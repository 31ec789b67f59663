/* A stage is one constant descriptor. Help, validation, the chain syntax, YAML, the reference page
 * and the conformance tests all come from it. docs/adding-a-stage.md walks through one. */
#ifndef IQF_STAGE_H
#define IQF_STAGE_H

#include "base/options.h"
#include "kernels/device/device.h"
#include "pipeline/stages/event_plan.h"
#include "pipeline/stages/host_stage.h"

enum { MAX_PORTS = 4, MAX_STAGE_STEPS = 12 };

enum {
    READS_SAMPLES = 1 << IQF_SAMPLES,
    READS_FRAMES = 1 << IQF_FRAMES,
    READS_EVENTS = 1 << IQF_EVENTS,
};

/* Several inputs are all samples of one rate, which the engine aligns in time, or else all the
 * events of a host stage. The channels of one stream can stand for as many inputs. */
typedef struct stage_input {
    const char *name;
    unsigned kinds;
    bool repeats; /* it stands for any number of inputs */
} stage_input;

typedef struct stage_output {
    const char *name;
    iqf_kind kind;
    bool is_companion; /* a daily log of the main output gets one of this beside it */
} stage_output;

typedef struct stage_type stage_type;

/* A further step of a stage, which reads the output of the one before. Its state is filled in and
 * belongs to the stage. Users see the steps as one stage, with the outputs of the last. */
typedef struct stage_step {
    const stage_type *type;
    void *state;
} stage_step;

/* How a stage reads and what it gives. It arrives describing a stage that turns each sample, or
 * each row of frames, into one of the same shape, and the stage changes what differs. For a stage
 * that reads events it arrives describing those, to be added to. */
typedef struct stage_plan {
    int input_count;

    /* The channel that others are compared with, such as a radar's reference. It arrives as earlier
     * stages left it, or as 0, and is handed on while the number of channels stays the same. */
    int reference_channel;

    /* For a stage that shares work with others on its input: how many of those there are, and a
     * pointer that is common to them. It starts as NULL, and the engine frees what it is set to. */
    int siblings;
    void **shared;

    /* Item i reads `window` samples of each input from floor(i * hop / up) - lead. Those before the
     * stream are zeros, and so are up to `tail` after its end. The engine keeps what later items
     * still need. An item of a stage that reads frames is always one row. */
    int64_t window, hop, up, lead, tail;
    /* Items in each output. If the stream ends within a group, that gives an output too. */
    int64_t group;
    double delay;    /* in input samples, which the engine takes out of the outputs' times */
    bool remembers;  /* its results depend on more than their windows, so it cannot be sharded */
    double memory_s; /* or they depend on no more than this before them, which a shard then reads
                        too */
    /* One thread block takes an item, and long over it. A GPU's blocks of a file then hold enough
     * items to occupy all of the card. */
    bool has_slow_items;
    bool is_chief_step; /* a later one that does most of the work, so reports name its kernel */
    slot_plan slots;

    /* For a stage that reads events on the device, and with them the samples that they were found
     * in: how many it needs before and after each event. */
    int64_t before, after;
    const host_stage *host; /* or NULL for a stage that runs on the device */

    /* One of each for each output. The engine derives its rate and its map to input samples. */
    iqf_stream out[MAX_PORTS];
    event_plan events[MAX_PORTS];
    int main_output; /* the one that the stage's id alone stands for */

    /* Values that the user asked to have written, such as designed taps. */
    struct {
        const char *path;
        const float *values;
        int64_t count;
        bool is_complex;
    } saved;

    stage_step next; /* if it has a type */
} stage_plan;

#define STAGE_GROUP_ALL (INT64_MAX / 2)

struct stage_type {
    const char *name;
    const char *summary;           /* one line */
    const char *help;              /* what it computes, exactly */
    const char *example;           /* a chain */
    stage_input inputs[MAX_PORTS]; /* these two end at the first without a name */
    stage_output outputs[MAX_PORTS];
    /* Given events, it only chooses among them or joins them, on the host. A stage that needs their
     * samples can then follow it, since the engine can run the two in the other order. */
    bool routes_events;
    /* It works for seconds at the end of a slot. A radio then gets a long buffer, and viewers a
     * slow waterfall. */
    bool works_in_bursts;
    bool shares_input;          /* see stage_plan */
    const option_spec *options; /* over the state; or NULL */
    size_t state_size;          /* the engine allocates the state, zeroed, and parses the options */

    /* Checks the options against the inputs, reads any files and fills the plan. There is no device
     * yet. `in` has a stream for each input, and lasts as long as the state. */
    iqf_status (*plan)(void *state, const iqf_stream *in, stage_plan *plan);
    /* Makes the operation that does the work and counts its cost. `in_spec` has an entry for each
     * input. It is not called for a host stage. */
    iqf_status (*open)(void *state, iqf_device *device, const iqf_input_spec *in_spec, iqf_op **op);
    /* Frees whatever the state holds, at any point of its life. May be NULL. */
    void (*release)(void *state);
};

int stage_input_count(const stage_type *type);
int stage_output_count(const stage_type *type);

/* Makes each item a cycle of `count` slots of UTC, with a window of the whole samples in it. */
void stage_follow_slots(stage_plan *plan, const iqf_stream *in, int64_t slot_ns, int count);

/* What takes a power on one side of 0 Hz to the scale of the input. A real signal has as much again
 * on the other. */
static inline float stage_level_gain(const iqf_stream *in)
{
    return in->is_complex && !in->was_real ? 1 : 2;
}

/* The stages that users can name, ending with NULL. */
extern const stage_type *const stage_registry[];

/* Each refusal suggests the nearest name. */
iqf_status stage_find(const char *name, const stage_type **type);
iqf_status stage_find_output(const stage_type *type, const char *name, int *output);

#endif
