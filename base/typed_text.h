/* Text as editors, spreadsheets and shells save it, brought to one plain form. */
#ifndef IQF_TYPED_TEXT_H
#define IQF_TYPED_TEXT_H

#include "base/status.h"

/* Reads UTF-8, UTF-16 or Windows-1252. Gives UTF-8 with no byte order mark, lines that end in \n,
 * and ASCII for the typographic minus and the no-break space. `file` ends with a NUL that `size`
 * does not count. Release `*text` with free(), whether or not this succeeds. */
iqf_status typed_text_normalise(const char *file, size_t size, char **text);

#endif
