/* The ways in which a beacon is keyed. */
#ifndef IQF_KEYING_H
#define IQF_KEYING_H

typedef enum keying {
    KEYING_UNKNOWN = -1,
    KEYING_CARRIER,
    KEYING_CW,
    KEYING_FSK,
    KEYING_PI4,
    KEYING_NCDXF
} keying;

extern const char *const keying_names[];

#endif
