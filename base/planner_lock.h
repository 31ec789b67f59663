/* FFTW's planner is not reentrant. Hold this lock while creating or destroying a plan. */
#ifndef IQF_PLANNER_LOCK_H
#define IQF_PLANNER_LOCK_H

#include <pthread.h>

extern pthread_mutex_t planner_lock;

#endif
