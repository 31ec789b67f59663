#include "base/planner_lock.h"

pthread_mutex_t planner_lock = PTHREAD_MUTEX_INITIALIZER;
