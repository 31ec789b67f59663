/* Cells of a table, quoted as RFC 4180 says. */
#ifndef IQF_CSV_CELL_H
#define IQF_CSV_CELL_H

#include "io/sinks/output_file.h"

/* NULL leaves the cell empty. An apostrophe keeps a spreadsheet from taking text for a formula. */
void output_cell(output_file *file, const char *text, bool is_text, bool is_last);

#endif
