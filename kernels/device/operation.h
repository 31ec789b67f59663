/* How an operation is made and called. Each has a header in kernels/ops that says what it computes.
 *
 * An operation turns *items* into results. Item i is a function of one window of input samples,
 * which starts a fixed hop after that of item i - 1. The engine keeps the samples that successive
 * blocks share, so an operation never sees a block border. */
#ifndef IQF_OPERATION_H
#define IQF_OPERATION_H

#include "base/format.h"

#ifdef __cplusplus
#define IQF_C_LINKAGE extern "C"
extern "C" {
#else
#define IQF_C_LINKAGE
#endif

/* What an operation will be fed. */
typedef struct iqf_input_spec {
    iqf_format format; /* one that iqf_format_is_direct accepts, except for unpack */
    int channels;
    int64_t max_items; /* in one call, for each channel */
    unsigned outputs;  /* a bit for each output that is wanted, for a stage that has several */
} iqf_input_spec;

/* The formats that radios deliver and stages produce, which every kernel converts as it loads. */
static inline bool iqf_format_is_direct(iqf_format format)
{
    const bool is_iq_bytes =
        format.is_complex && (format.scalar == IQF_I8 || format.scalar == IQF_U8);
    return !format.big_endian &&
           (format.scalar == IQF_F32 || format.scalar == IQF_I16 || is_iq_bytes);
}

/* One call. All pointers are device memory, aligned to one sample only. */
typedef struct iqf_work {
    const void *in;
    int64_t in_stride; /* samples from one channel to the next */
    int64_t in_count;  /* below 2^30. Samples outside [0, in_count) count as zeros */
    int64_t in_index;  /* of in[0] in the whole stream */
    int32_t
        in_fraction; /* of a sample more, in units of 2^-31, where decimation began off the grid */
    int64_t start;   /* of the first item's window, from `in`; negative as a stream begins */

    int64_t items;
    int64_t done; /* items before these. At 0, an operation forgets whatever it has kept */
    bool last;    /* the stream ends here. Only then can `items` be 0 */

    int64_t pass;        /* above 0, and the same for all the calls on one block of the input */
    int64_t first_cycle; /* for items that follow the clock: the number of the stream's first */
    double spare_s;      /* after which a radio would lose samples; 0 for an input that waits */

    void *out;          /* frames have room for max_items, whatever `items` is */
    int64_t out_stride; /* samples from one channel to the next, or the room in an event queue */

    /* For an operation that adds to events. The rest is then as the call that found them had it. */
    const struct iqf_queue *events;

    /* The members above are those of the first input and the first output. These are the same call
     * as each input and each output sees it, on the host. `out` is NULL for one that is not wanted.
     */
    const struct iqf_work *inputs, *outputs;
} iqf_work;

/* What a call did, for the roofline. A multiply-add is two FLOPs and a complex FFT 5 N log2 N.
 * Bytes count each kernel's input, output and coefficients once. */
typedef struct iqf_cost {
    double flops, bytes;
    int64_t launches;
    double fp64_flops; /* those of `flops` that a GPU does in double precision */
} iqf_cost;

typedef enum iqf_unit {
    IQF_UNIT_CPU,
    IQF_UNIT_FP32,
    IQF_UNIT_TENSOR_TF32,
    IQF_UNIT_TENSOR_FP16
} iqf_unit;

/* The head of each operation's private state. */
typedef struct iqf_op iqf_op;
struct iqf_signal;
struct iqf_op {
    /* Enqueues the work and fills `cost`, which starts at zero. It never allocates, and waits for
     * the device only to learn a count that would spare it dozens of launches. */
    iqf_status (*process)(iqf_op *op, const iqf_work *work, iqf_cost *cost);
    void (*destroy)(iqf_op *op);
    const char *kernel;
    iqf_unit unit;
    double occupancy; /* theoretical, of the main kernel; NaN where unknown */
    /* For one that gives samples: the engine hands it no more items in a call; or 0 for any. */
    int64_t most_items;
    /* For a filter by FFT: the samples of a transform, over which it spreads its rounding. */
    int64_t segment;
    /* For one that gives clips: brings to the host one that found no place in its queue, and waits
     * for it. Another thread than that of `process` calls it, while the work's input still lasts.
     */
    iqf_status (*cut_clip)(const iqf_op *op, const iqf_work *work, const struct iqf_signal *signal,
                           float *samples);
};

/* An event queue is this head, which the engine zeroes, and then records in any order. */
typedef struct iqf_queue {
    unsigned long long count;
    unsigned long long lost;         /* parts of signals that there was no room for */
    unsigned long long flops, bytes; /* of work whose amount only the device can know */
    unsigned long long fp64_flops;   /* among those */
    unsigned long long clip_samples; /* in use, of those that follow the room for records */
} iqf_queue;

/* Every record starts with the first two members of this one, and with all three if an item can
 * give several. */
typedef struct iqf_event {
    int64_t index; /* in the operation's input stream */
    int32_t channel;
    int32_t rank; /* orders the events that share the other two */
} iqf_event;

/* The start of a record that has a length and a frequency of its own. */
typedef struct iqf_extent {
    iqf_event event;
    double offset_hz; /* from the channel's centre */
    int32_t length;
} iqf_extent;

/* For items that follow the clock, the engine keeps a cycle's samples to so many bits after the
 * point. */
enum { IQF_CYCLE_BITS = 24 };

#define IQF_POWER_FLOOR 1e-30f /* silence reads -300 dB, never minus infinity */

/* The bytes under `items` windows, each counted once. */
static inline double cost_of_input(const iqf_input_spec *in_spec, int64_t items, int64_t window,
                                   int64_t hop)
{
    const int64_t samples = items ? (items - 1) * IQF_MIN(hop, window) + window : 0;
    return (double)samples * in_spec->channels * (double)iqf_format_bytes(in_spec->format);
}

/* A device's version of an operation. Its function plans and allocates one. If that fails having
 * set `*op`, the caller destroys it. */
typedef struct iqf_device iqf_device;
typedef struct iqf_op_entry {
    const char *name;
    iqf_status (*create)(iqf_device *, const iqf_input_spec *, const void *parameters, iqf_op **op);
    const struct iqf_op_entry *next;
} iqf_op_entry;

iqf_status iqf_create_op(iqf_device *device, const char *name, const iqf_input_spec *in_spec,
                         const void *parameters, iqf_op **op);

/* For the header that defines the parameters iqf_NAME. Stages then call iqf_create_NAME. */
#define IQF_DECLARE_OPERATION(name)                                                                \
    static inline iqf_status iqf_create_##name(iqf_device *device, const iqf_input_spec *in_spec,  \
                                               const iqf_##name *parameters, iqf_op **op)          \
    {                                                                                              \
        return iqf_create_op(device, #name, in_spec, parameters, op);                              \
    }

/* Adds a function with those same arguments to a device's list, as the program is loaded. */
#define IQF_REGISTER_OPERATION(list, name, function)                                               \
    static iqf_status create_any_##name(iqf_device *device, const iqf_input_spec *in_spec,         \
                                        const void *parameters, iqf_op **op)                       \
    {                                                                                              \
        return (function)(device, in_spec, (const iqf_##name *)parameters, op);                    \
    }                                                                                              \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        static iqf_op_entry entry = {#name, create_any_##name};                                    \
        entry.next = (list);                                                                       \
        (list) = &entry;                                                                           \
    }

#ifdef __cplusplus
}
#endif

#endif
