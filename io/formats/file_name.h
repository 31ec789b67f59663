/* The rate, centre and time that recording programs put in the names of their files. */
#ifndef IQF_FILE_NAME_H
#define IQF_FILE_NAME_H

#include "io/input_info.h"

/* Fills what is still unknown. rtl_433's looser words count only for a file of bare samples. */
void file_name_learn(const char *path, bool is_bare, input_info *info);

#endif
