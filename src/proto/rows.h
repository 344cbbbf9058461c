/* The bits of ListJobs.fields: 1 << the field's number in JobRow. */
#pragma once

#include <stdint.h>

#define ROW_BIT(number) (UINT64_C(1) << (number))

#define ROW_COMPONENT (ROW_BIT(62) | ROW_BIT(63))
#define ROW_ID (ROW_BIT(1) | ROW_BIT(2) | ROW_BIT(3) | ROW_BIT(4) | ROW_BIT(5) | ROW_COMPONENT)
#define ROW_UID ROW_BIT(6)
#define ROW_GID ROW_BIT(7)
#define ROW_NAME ROW_BIT(8)
#define ROW_PARTITION ROW_BIT(9)
#define ROW_STATE (ROW_BIT(10) | ROW_BIT(11) | ROW_BIT(49))
#define ROW_REASON (ROW_BIT(12) | ROW_BIT(13) | ROW_BIT(39))
#define ROW_PRIORITY (ROW_BIT(14) | ROW_BIT(15) | ROW_BIT(56) | ROW_BIT(57))
#define ROW_TIMES (ROW_BIT(16) | ROW_BIT(17) | ROW_BIT(18) | ROW_BIT(19) | ROW_BIT(55))
#define ROW_RUN_TIME ROW_BIT(20)
#define ROW_TIME_LIMIT ROW_BIT(21)
#define ROW_NODE_COUNT ROW_BIT(22)
#define ROW_CPUS ROW_BIT(23)
#define ROW_NODES ROW_BIT(24)
#define ROW_SPEC ROW_BIT(25)
#define ROW_ALLOCATION ROW_BIT(26)
#define ROW_OUTCOME ROW_BIT(27)
#define ROW_SUBMIT_HOST ROW_BIT(61)
#define ROW_PREDICTION (ROW_BIT(47) | ROW_BIT(48))
#define ROW_PREEMPTION ROW_BIT(50)
/* When and where a job that waits is planned to start. */
#define ROW_FORECAST (ROW_BIT(34) | ROW_TIMES | ROW_REASON)
/* It is costly, so not part of the next two. */
#define ROW_EXPLANATION (ROW_BIT(37) | ROW_BIT(38) | ROW_BIT(42) | ROW_BIT(45) | ROW_BIT(59))
/* The other fields from 28 on. */
#define ROW_DETAILS                                                                   \
    (~(ROW_BIT(28) - 1) & ~ROW_COMPONENT & ~ROW_REASON & ~ROW_TIMES & ~ROW_PRIORITY & \
     ~ROW_EXPLANATION & ~ROW_STATE & ~ROW_PREDICTION)
#define ROW_ALL (~ROW_EXPLANATION)
