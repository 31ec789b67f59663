/* iqflow: batch signal processing of I/Q streams on a GPU or CPU.
 *
 * Describe a pipeline, then run it:
 *
 *     iqf_pipeline *p = iqf_pipeline_create();
 *     if (!p || iqf_pipeline_set_input(p, "capture.sigmf-meta") ||
 *         iqf_pipeline_add_chain(p, "ddc offset=250k decim=16 | spectrum average=50ms") ||
 *         iqf_pipeline_add_output(p, NULL, NULL, "waterfall.png") || iqf_pipeline_run(p))
 *         fprintf(stderr, "%s\n", iqf_last_error());
 *     iqf_pipeline_destroy(p);
 *
 * The library never prints, exits or aborts. Strings passed in are copied. One thread at a time may
 * use a pipeline, except where a function says otherwise; separate pipelines are independent. */
#ifndef IQFLOW_H
#define IQFLOW_H

#include "iqflow_types.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

const char *iqf_version(void);

/* ---- Describing a pipeline ---- */

typedef struct iqf_pipeline iqf_pipeline;

/* NULL if memory is short. */
iqf_pipeline *iqf_pipeline_create(void);
void iqf_pipeline_destroy(iqf_pipeline *pipeline);

/* A path, "-", "scene:FILE", "soapy:ARGS", "zmq:ENDPOINT" or "rtltcp:HOST:PORT". It replaces any
 * earlier input. */
iqf_status iqf_pipeline_set_input(iqf_pipeline *pipeline, const char *input);

/* A further recording, which continues the input. */
iqf_status iqf_pipeline_add_input(iqf_pipeline *pipeline, const char *path);

/* Interleaved samples in host memory, which must last until the run ends. Set the options `format`
 * and `rate` of "input" to describe them. */
iqf_status iqf_pipeline_set_input_memory(iqf_pipeline *pipeline, const void *samples, size_t bytes);

/* The same for samples that are already in the memory of GPU number `gpu`, or with -1 of the CPU.
 * That device then runs the pipeline and reads them where they lie, so they must be complete, and
 * aligned to a sample. They are not validated for NaN or clipping. */
iqf_status iqf_pipeline_set_input_device(iqf_pipeline *pipeline, const void *samples, size_t bytes,
                                         int gpu);

/* Adds a stage that reads `from`: "input", an earlier stage's id, or NULL for whichever came last.
 * "id.output" names one of a stage's outputs, and "a,b" gives it several inputs.
 * With a NULL `id` the stage is named after its type: fir, then fir2. */
iqf_status iqf_pipeline_add_stage(iqf_pipeline *pipeline, const char *id, const char *from,
                                  const char *type);

/* Adds a stage of your own, from samples to samples. The engine keeps its history and times, and
 * calls `function` in order on one of the pipeline's threads. It must turn zeros into zeros, since
 * a gap is not always shown to it. On a GPU the samples go to the host and back for it. */
iqf_status iqf_pipeline_add_function(iqf_pipeline *pipeline, const char *id, const char *from,
                                     int64_t window, int64_t decim, iqf_stage_function function,
                                     void *user);

/* Adds a stage of your own from events to events, such as a decoder of clips. `function` is called
 * in order on a worker thread, and can take its time: a recording waits for it once 32 MiB of
 * events are queued. A radio goes on, and the function then misses events, with a warning. */
iqf_status iqf_pipeline_add_event_function(iqf_pipeline *pipeline, const char *id, const char *from,
                                           iqf_event_function function, void *user);

/* Adds stages written as "ddc offset=250k decim=16 | classify". */
iqf_status iqf_pipeline_add_chain(iqf_pipeline *pipeline, const char *chain);

/* Adds everything that a YAML file describes. */
iqf_status iqf_pipeline_add_config(iqf_pipeline *pipeline, const char *path);

/* Writes what `from` gives to a file, in the format of its extension, or to "-" or "zmq:ENDPOINT".
 * With a NULL `id` the output is named output, then output2. */
iqf_status iqf_pipeline_add_output(iqf_pipeline *pipeline, const char *id, const char *from,
                                   const char *target);

/* Hands what `from` gives to a function, in order, on one of the pipeline's own threads. Any status
 * but IQF_OK ends the run with that status. */
typedef iqf_status (*iqf_receiver)(void *user, const iqf_block *block);
iqf_status iqf_pipeline_add_receiver(iqf_pipeline *pipeline, const char *from,
                                     iqf_receiver receiver, void *user);

/* The same, but samples and frames stay on the device that runs the pipeline, which is current on
 * that thread. They are complete, and work that reads them must have finished on return. */
iqf_status iqf_pipeline_add_device_receiver(iqf_pipeline *pipeline, const char *from,
                                            iqf_receiver receiver, void *user);

/* Publishes the telemetry on this ZeroMQ endpoint, as well as on any that "run" names. The run
 * waits up to 0.3 s for a subscriber to its frames, so that one which is already trying misses
 * nothing. */
iqf_status iqf_pipeline_add_viewer(iqf_pipeline *pipeline, const char *endpoint);

/* Sets an option of a stage, an output, "input" or "run", as a user would type it. Values are
 * checked when the pipeline is prepared. */
iqf_status iqf_pipeline_set(iqf_pipeline *pipeline, const char *id, const char *key,
                            const char *value);

/* ---- Running it ---- */

/* Checks everything, opens the input and the device, and allocates. It touches no output, and after
 * it the description is fixed. Optional: iqf_pipeline_run calls it. */
iqf_status iqf_pipeline_prepare(iqf_pipeline *pipeline);

/* Prepares the pipeline, and gives what its receiver number `index`, counted from 0, will be sent.
 * The stream lasts as long as the pipeline, and changes during the run. */
iqf_status iqf_pipeline_receiver_stream(iqf_pipeline *pipeline, int index,
                                        const iqf_stream **stream);

/* Runs to the end of the input, once. After a failure, what was written is still readable. Relative
 * paths are opened as the run goes, so the current folder must stay that of the preparing. */
iqf_status iqf_pipeline_run(iqf_pipeline *pipeline);

/* Ends the run as though the input had ended. Safe from any thread and from a signal handler. */
void iqf_pipeline_stop(iqf_pipeline *pipeline);

/* Receives the `run` telemetry record a few times a second, on the thread that called run. */
typedef void (*iqf_progress)(void *user, const char *json);
void iqf_pipeline_on_progress(iqf_pipeline *pipeline, iqf_progress progress, void *user);

/* Is told of each flaw that outputs mark, in order, on the receivers' thread. Set it before the
 * run. */
void iqf_pipeline_on_flaw(iqf_pipeline *pipeline, iqf_flaw_handler handler, void *user);

/* Is shown each block of the input as it was received, on the receivers' thread, unless the input
 * is in a device's memory. Set it before the run. */
void iqf_pipeline_on_input(iqf_pipeline *pipeline, iqf_input_handler handler, void *user);

/* Retunes the radio of a running pipeline that has the input option `tunable`, and waits until that
 * is done. `gain` is as the option takes it. NaN and NULL leave either alone. A refusal does not
 * end the run. Safe from any thread, between the preparing and the destroying. */
iqf_status iqf_pipeline_tune(iqf_pipeline *pipeline, double freq_hz, const char *gain);

/* In place of a run: puts the whole input on the device, passes it through the stages `repeats`
 * times and gives the median seconds of a pass. Nothing is downloaded or written. */
iqf_status iqf_pipeline_time_resident(iqf_pipeline *pipeline, int repeats, double *seconds);

/* ---- Asking. Each gives JSON text, which the caller releases with free(). ---- */

/* {"device", "run", "stages"} of a pipeline that has run. docs/telemetry.md gives the fields. */
iqf_status iqf_pipeline_report(iqf_pipeline *pipeline, char **json);

/* Once the run has returned: a list of {"stage", "channels", "forgotten_events", "transmitters"},
 * with one for each last stage whose events have labels, widths and levels. The transmitters come
 * strongest first, with the fields that docs/outputs.md gives. */
iqf_status iqf_pipeline_describe_transmitters(iqf_pipeline *pipeline, char **json);

/* What is known of the pipeline's input, and where each value came from. */
iqf_status iqf_pipeline_describe_input(iqf_pipeline *pipeline, char **json);

/* The labels of the pipeline's input, as {"path", "version", "annotations"}. Each annotation has
 * its "index", "channel", "label", "comment", "time_s", "duration_s", "offset_hz" and
 * "bandwidth_hz", or null for what it lacks. They are kept in a SigMF recording's own metadata. For
 * any other recording, or with a `folder`, they are kept in NAME.labels.sigmf-meta. The version is
 * empty until the file exists. */
iqf_status iqf_pipeline_describe_labels(iqf_pipeline *pipeline, const char *folder, char **json);

/* Changes them, and nothing else in that file, unless it no longer has that `version`. `changes` is
 * a JSON list. One with an "index" replaces that annotation's "label", or with null removes it. Any
 * other adds an annotation, with the fields above. Those fields move one that has an index. */
iqf_status iqf_pipeline_save_labels(iqf_pipeline *pipeline, const char *folder, const char *version,
                                    const char *changes);

/* Prepares the pipeline, and says what it would write and how its input can be cut into shards. */
iqf_status iqf_pipeline_describe_plan(iqf_pipeline *pipeline, char **json);

/* A list of the stages with their options: the one called `name`, or all for NULL. */
iqf_status iqf_describe_stages(const char *name, char **json);

/* The list of options that "input" or "run" takes. */
iqf_status iqf_describe_options(const char *id, char **json);

/* A list of the GPUs and the CPU with their ceilings, measured anew or taken from the cache. */
iqf_status iqf_describe_devices(bool measure_again, char **json);

/* A list of the SoapySDR radios that match `arguments`, such as "driver=rtlsdr". With NULL every
 * installed driver looks for its own, which for some means asking the network. */
iqf_status iqf_describe_radios(const char *arguments, char **json);

/* A list of beacons as iqflow reads it: {"separator", "header", "units", "beacons"}. The units are
 * the header again, unless they have a row of their own. A beacon has its "line", "call", "keying"
 * and "cells". "by_point_hz" and "by_comma_hz" are its frequency with each decimal mark, or null.
 * "readings_hz" is all that the frequency could mean, of which a run takes the first in its band.
 */
iqf_status iqf_describe_beacon_list(const char *path, char **json);

/* How much later a signal reaches recording `a` than recording `b`, as {"delay_s", ...}. `options`
 * is key, value, key, value, ..., NULL, as a user would type them; or NULL for none. Recordings
 * with no signal in common are IQF_INVALID. docs/tdoa.md gives the options and the fields. */
iqf_status iqf_measure_tdoa(const char *a, const char *b, const char *const *options, char **json);

/* ---- For front ends that read words of their own as the library does ---- */

/* The whole of `text` as a finite number with an optional k, M or G. */
bool iqf_parse_number(const char *text, double *value);

/* A text file of up to 16 MiB as UTF-8, to be released with free(). */
iqf_status iqf_read_text(const char *path, char **text);

/* Gives IQF_INVALID with a message that `given` is no known `what`, and which of `names` (ending
 * with NULL) is nearest. */
iqf_status iqf_refuse_name(const char *what, const char *given, const char *const *names);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
