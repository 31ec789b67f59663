/* The stages that turn one signal of an input into finished audio at 48 kS/s. */
#ifndef IQF_AUDIO_CHAIN_H
#define IQF_AUDIO_CHAIN_H

#include "cli/viewers/actions/run_line.h"
#include "cli/viewers/reply.h"

/* From the form's mode, offset_hz, width_hz, squelch and deemphasis_us. The mode wfm gives two
 * channels, and the others one. */
void audio_chain_add(run_line *line, form *f, double rate_hz);

/* Ends the line of a run whose audio a page plays, as 16-bit samples in blocks of about 20 ms. */
void audio_chain_stream(run_line *line, double rate_hz);

#endif
