/* The descriptive keys of a SigMF input, such as its author, licence and location, which stay true
 * of whatever is made from it. */
#ifndef IQF_SIGMF_NOTES_H
#define IQF_SIGMF_NOTES_H

#include "io/core/input_info.h"

/* A new object of the descriptive keys of `object`; or NULL if memory is short. */
json_t *sigmf_notes_of(json_t *object);

/* A new entry of core:extensions for our own keys. NULL likewise. */
json_t *sigmf_own_extension(void);

/* A new object of what an output's global object gains: those keys of the input's, and
 * core:extensions for them, for the captures' and for these annotations. NULL likewise. */
json_t *sigmf_notes_global(const input_info *input, const json_t *annotations);

/* Those of the capture that holds at this sample, or NULL. `next`, unless NULL, is set to where the
 * following one starts, or to INT64_MAX. */
json_t *sigmf_notes_at(const input_info *input, int64_t sample, int64_t *next);

/* Makes the indices of `capture_notes` count the gaps. */
void sigmf_notes_settle(const input_info *input);

#endif
