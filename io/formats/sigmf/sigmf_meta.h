/* SigMF metadata, parsed and checked. Nothing here touches a file. */
#ifndef IQF_SIGMF_META_H
#define IQF_SIGMF_META_H

#include <jansson.h>

#include "io/core/input_info.h"

#define SIGMF_META ".sigmf-meta"
#define SIGMF_DATA ".sigmf-data"

/* Our key for channels that have centres of their own, relative to core:frequency. */
#define SIGMF_CHANNEL_OFFSETS "iqflow:channel_offsets_hz"

/* Our key for complex samples that were cut from real ones. */
#define SIGMF_WAS_REAL "iqflow:cut_from_real"

/* Our key for the code that stands for 1, where a radio does not use its format's whole range. */
#define SIGMF_FULL_SCALE "iqflow:full_scale"

/* Our key for a capture that follows a gap of unknown length. */
#define SIGMF_ADRIFT "iqflow:after_gap"

/* Our key for a capture whose time only corrects the clock, with no sample lost ahead of it. */
#define SIGMF_CORRECTED "iqflow:clock_corrected"

/* What a HamSCI station says of itself. */
#define SIGMF_CALLSIGN "hamsci:callsign"
#define SIGMF_LOCATOR "hamsci:grid_square"

typedef struct sigmf_capture {
    int64_t first_sample; /* counted from the start of the dataset */
    int64_t global_index; /* in the radio's stream; -1 when a later capture lacks it */
    int64_t header_bytes;
    double freq_hz; /* NaN when absent */
    int64_t utc_ns; /* or IQF_UTC_UNKNOWN */
    bool is_adrift;
    bool is_corrected;
    json_t *notes; /* for a writer: its descriptive keys, or NULL */
} sigmf_capture;

typedef struct sigmf_meta {
    json_t *global;
    json_t *first_capture; /* or NULL */
    const char *dataset;   /* the name of a non-conforming dataset, or NULL */
    int64_t trailing_bytes;
    sigmf_capture *captures; /* at least one, in order */
    size_t capture_count;
    json_t *annotations;         /* in order, and counted from the start of the dataset; or NULL */
    bool has_unread_annotations; /* they were past the limits below */
    json_t *capture_notes;       /* as in input_info */
    size_t note_bytes;           /* of the captures that have any, read or not */

    /* Some writers give each capture a rate: the first one's, and the first that differs; or 0. */
    double first_rate_hz, later_rate_hz;
    int64_t later_rate_at;
} sigmf_meta;

/* Of all the annotations together, as json_span counts. */
enum { SIGMF_MAX_PARSED_VALUES = 1 << 21, SIGMF_MAX_PARSED_BYTES = 32 << 20 };

/* Of the captures that have descriptive keys. */
enum { SIGMF_MAX_NOTE_BYTES = 1 << 20 };

/* Frees `text`. Call sigmf_meta_free afterwards, whether or not this succeeds. */
iqf_status sigmf_meta_parse(char *text, size_t size, sigmf_meta *meta);
void sigmf_meta_free(sigmf_meta *meta);

/* These are checked only on request, so that a flag can stand in for a faulty value. */
iqf_status sigmf_meta_format(const sigmf_meta *meta, iqf_format *format);
iqf_status sigmf_meta_channels(const sigmf_meta *meta, int limit, int *channels);
iqf_status sigmf_meta_rate(const sigmf_meta *meta, double *rate_hz);    /* NaN when absent */
iqf_status sigmf_meta_full_scale(const sigmf_meta *meta, double *code); /* 0 when absent */

/* The file of a pair that has this ending, given either file or their stem. A new string, or NULL
 * with the message set. */
char *sigmf_pair_path(const char *path, const char *ending);

/* Likewise the file that holds the samples, given that of the metadata. */
char *sigmf_dataset_path(const char *meta_path, const sigmf_meta *meta);

#endif
