/* The schedule of the NCDXF/IARU beacons, which take turns on five frequencies. */
#ifndef IQF_NCDXF_H
#define IQF_NCDXF_H

/* Cycles count from 00:00 UTC. */
enum { NCDXF_BEACONS = 18, NCDXF_SLOT_S = 10, NCDXF_CYCLE_S = NCDXF_BEACONS * NCDXF_SLOT_S };

/* In the order in which they send, ending with NULL. */
extern const char *const ncdxf_calls[];

/* The place of a call in that list, or -1. */
int ncdxf_find(const char *call);

/* The slot of the cycle in which that beacon sends near this frequency, or -1 if none does. */
int ncdxf_slot(int beacon, double freq_hz);

#define NCDXF_FREQUENCIES "14.100, 18.110, 21.150, 24.930 and 28.200 MHz"

#endif
