/* What is predicted of a job, and where that puts it in the queue. */
#include "crane/why/inquiry.h"
#include "model/job.h"
#include "model/likeness.h"

void why_explain_prediction(struct inquiry *inquiry)
{
    const JobRow *row = inquiry->job.row;
    if (!row->predicted_time || job_state_is_final(row->state))
        return;
    const char *time = why_duration(inquiry, row->predicted_time);
    if (row->predicted_time > row->spec->predicted_time)
        why_say(inquiry, "It has outlived its prediction of %s, and is now expected to run for %s.",
                why_duration(inquiry, row->spec->predicted_time), time);
    else
        why_say(inquiry, "It is predicted to run for %s, by %s. Only its time limit stops it.",
                time,
                row->spec->predicted_outside ? "the site's predictor"
                                             : "its limit and its owner's last jobs");
}

static bool is_overdue(const struct inquiry *inquiry, const JobRow *row)
{
    return row->overdue_time && row->overdue_time <= inquiry->viewer->now;
}

static bool goes_before(const struct inquiry *inquiry, const JobRow *a, const JobRow *b)
{
    uint32_t left = likeness_length_class(a->predicted_time);
    uint32_t right = likeness_length_class(b->predicted_time);
    if (is_overdue(inquiry, a) != is_overdue(inquiry, b))
        return is_overdue(inquiry, a);
    if (is_overdue(inquiry, a) ? a->priority != b->priority : left != right)
        return is_overdue(inquiry, a) ? a->priority > b->priority : left < right;
    return a->accrue_time != b->accrue_time ? a->accrue_time < b->accrue_time : a->id < b->id;
}

struct ahead {
    const struct inquiry *inquiry;
    uint64_t count, overdue;
};

static void count_ahead(const GPtrArray *rows, void *arg)
{
    struct ahead *ahead = arg;
    const struct inquiry *inquiry = ahead->inquiry;
    for (size_t i = 0; i < rows->len; i++) {
        const JobRow *row = rows->pdata[i];
        bool counts =
            row->reason <= REASON__PRIORITY && goes_before(inquiry, row, inquiry->job.row);
        ahead->count += counts;
        ahead->overdue += counts && is_overdue(inquiry, row);
    }
}

void why_explain_predictive_order(struct inquiry *inquiry, char *partition)
{
    const JobRow *own = inquiry->job.row;
    struct ahead ahead = {inquiry, .count = 0};
    why_visit_queue(inquiry->viewer, partition, ROW_TIMES | ROW_PREDICTION,
                    &(struct page_visitor){count_ahead, &ahead});
    why_say(inquiry,
            "It is behind %s in partition %s, of which %" PRIu64 " are overdue. Overdue jobs go "
            "first, by priority, and then those that are predicted to be shortest.",
            why_count(inquiry, ahead.count, "waiting job"), partition, ahead.overdue);
    if (is_overdue(inquiry, own))
        why_say(inquiry, "It is overdue itself.");
    else if (own->overdue_time)
        why_say(inquiry, "It will be overdue at about %s.", why_time(inquiry, own->overdue_time));
}
