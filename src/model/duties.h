/* What must be done around a job's run, at a site that has scripts or saves power. */
#pragma once

#include <stdint.h>

/* The first three are done in this order, before the job begins. */
enum duty {
    DUTY_CONTROLLER_PROLOG = 1 << 0,
    DUTY_BOOT = 1 << 1,         /* wait for nodes that are not powered up */
    DUTY_PROLOG = 1 << 2,       /* wait for its stays to open */
    DUTY_LATE_PROLOGS = 1 << 3, /* but only on the script's node: steps open the others */
    DUTY_EPILOG = 1 << 4,       /* close its stays */
    DUTY_CONTROLLER_EPILOG = 1 << 5,

    DUTIES_CONFIGURING = DUTY_CONTROLLER_PROLOG | DUTY_BOOT,
    DUTIES_BEFORE = DUTIES_CONFIGURING | DUTY_PROLOG,
    DUTIES_AFTER = DUTY_EPILOG | DUTY_CONTROLLER_EPILOG,
};

/* The RunKey.step of a job's stay on a node. */
#define STAY_STEP 0xfffffffdu
