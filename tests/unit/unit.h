/* cmocka, after the headers that it needs. */
#ifndef IQF_UNIT_H
#define IQF_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#endif
