/* Option tables. Stages, inputs, outputs and the run describe their options once, as a table over
 * a structure; parsing, range checks, help and the reference pages all come from that table. */
#ifndef IQF_OPTIONS_H
#define IQF_OPTIONS_H

#include "base/text.h"

/* Each type names the member that it fills and, after the semicolon, the member's value when the
 * option has no default and is not given. */
typedef enum option_type {
    OPTION_INTEGER, /* int64_t; -1 */
    OPTION_NUMBER,  /* double; NaN */
    OPTION_SECONDS, /* double; NaN */
    OPTION_NUMBERS, /* number_list; empty */
    OPTION_CHOICE,  /* int, the index in `choices`; -1 */
    OPTION_SWITCH,  /* bool; false */
    OPTION_TEXT,    /* const char *; NULL */
    OPTION_FILE,    /* const char *, a file to read, relative to the YAML that names it; NULL */
} option_type;

typedef struct number_list {
    double *values;
    size_t count;
} number_list;

/* A table ends with an entry that has no name. */
typedef struct option_spec {
    const char *name;
    option_type type;
    size_t offset;
    const char *help;
    const char *unit;
    const char *fallback;       /* the default, as a user would type it */
    double min, max;            /* inclusive; every numeric type needs them */
    const char *const *choices; /* ends with NULL. For a file, NAME or NAME:... in its place */
    bool required;
} option_spec;

typedef struct setting {
    char *key, *value;
    char *origin; /* "FILE:LINE", for messages; or NULL */
} setting;

/* Options as they were typed. All zero is the empty set. */
typedef struct settings {
    setting *items;
    size_t count;
} settings;

/* Replaces any earlier value of `key`. Keys ignore letter case. */
iqf_status settings_put(settings *set, const char *key, const char *value, const char *origin);
const char *settings_get(const settings *set, const char *key);
void settings_free(settings *set);

/* The entry for `key`, or NULL. `table` may be NULL. */
const option_spec *options_find(const option_spec *table, const char *key);

/* Fills `target` from the settings and defaults. Text members point into `set`, which must outlive
 * them. Call options_release afterwards, whether or not this succeeds. */
iqf_status options_parse(const option_spec *table, const settings *set, void *target);
void options_release(const option_spec *table, void *target);

/* Whether this value of the option is the path of a file to read. */
bool option_names_file(const option_spec *spec, const char *text);

/* What the option accepts, in words: "a whole number from 1 to 65536". */
void option_describe_range(const option_spec *spec, char *buffer, size_t size);

#endif
