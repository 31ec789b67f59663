/* The files of web/, which the build puts inside the program. */
#ifndef IQF_ASSETS_H
#define IQF_ASSETS_H

typedef struct asset {
    const char *path;
    const char *start, *end;
} asset;

/* Ends with one that has no path. */
extern const asset assets[];

#endif
