/* A command's flags: its own, and those that are the library's options of "input" and "run".
 *
 * Flags are matched whole. getopt_long would also take any unique prefix, and then each new flag
 * could break a script that relied on one. */
#ifndef IQF_ARGUMENTS_H
#define IQF_ARGUMENTS_H

#include "cli/terminal/console.h"

typedef struct flag {
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* its placeholder; NULL for a switch */
    const char *help;
    const char *owner; /* "input", "run" or "tdoa" for a library option */
} flag;

typedef struct syntax {
    const char *usage;
    const flag *flags;         /* ends with an entry that has no name */
    const char *const *owners; /* ends with NULL; or NULL */
    const char *end;           /* the first of their options that it does not take; or NULL */
} syntax;

typedef struct given_flag {
    const flag *flag;
    const char *value; /* "true" for a switch */
} given_flag;

enum { MAX_FLAGS = 64 };

typedef struct arguments {
    given_flag *flags;
    int flag_count;
    const char **words; /* what is not a flag */
    int word_count;

    flag known[MAX_FLAGS];
    int known_count;
    json_t *tables; /* holds the text of the library's options */
} arguments;

/* Parses the command line and calls `command`, unless it is refused or asks for help. */
int arguments_dispatch(const syntax *s, int argc, char **argv, int (*command)(const arguments *));

/* The last value given for this flag, or NULL. */
const char *arguments_value(const arguments *a, const char *name);

/* Sets every library option that was given. */
iqf_status arguments_apply(const arguments *a, iqf_pipeline *pipeline);

/* The same, and makes the words the input. */
iqf_status arguments_apply_inputs(const arguments *a, iqf_pipeline *pipeline);

#endif
