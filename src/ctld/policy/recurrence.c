#include "ctld/policy/recurrence.h"

#include <stdbool.h>
#include <time.h>

enum {
    LONGEST_GAP_DAYS = 8 * 366, /* between two 29ths of February */
    DAY_MINUTES = 24 * 60,
};

static bool has(uint64_t set, int number)
{
    return set >> number & 1;
}

static bool suits_day(const Recurrence *rule, const struct tm *day)
{
    bool by_date = has(rule->days, day->tm_mday), by_weekday = has(rule->weekdays, day->tm_wday);
    return has(rule->months, day->tm_mon + 1) &&
           (rule->either_day ? by_date || by_weekday : by_date && by_weekday);
}

/* A time that a change of the clocks skips is moved on, and one that it repeats counts once. */
static int64_t first_in_day(const Recurrence *rule, struct tm day, int from_minute, int64_t after)
{
    for (int minute = from_minute; minute < DAY_MINUTES; minute++) {
        struct tm moment = day;
        moment.tm_hour = minute / 60;
        moment.tm_min = minute % 60;
        moment.tm_isdst = -1;
        if (!has(rule->hours, moment.tm_hour) || !has(rule->minutes, moment.tm_min))
            continue;
        int64_t time = mktime(&moment);
        if (time > after)
            return time;
    }
    return 0;
}

int64_t recurrence_next(const Recurrence *rule, int64_t after)
{
    struct tm day;
    localtime_r(&(time_t){after}, &day);
    int from_minute = day.tm_hour * 60 + day.tm_min + 1;
    day.tm_sec = 0;
    for (int i = 0; i <= LONGEST_GAP_DAYS; i++) {
        int64_t time = suits_day(rule, &day) ? first_in_day(rule, day, from_minute, after) : 0;
        if (time)
            return time;
        from_minute = 0;
        day.tm_mday++;
        timegm(&day); /* only to carry into the month and the weekday */
    }
    return 0;
}
