/* How a moldable job's size is chosen, and who shares a co-scheduled job's nodes. */
#include "crane/why/inquiry.h"
#include "model/classes.h"

static const char *size_text(struct inquiry *inquiry, const FormRow__Size *size)
{
    return why_count(inquiry, size->size, inquiry->job.row->form->counts_tasks ? "task" : "node");
}

static const char *prospect_text(struct inquiry *inquiry, const FormRow__Size *size)
{
    if (size->is_wasteful)
        return "it would use them too poorly (MoldingEfficiency)";
    if (size->is_barred)
        return "a limit, or the nodes that there are, rule it out";
    if (!size->start)
        return "it would wait for a job that has no time limit";
    const char *start = size->start <= inquiry->viewer->now
                            ? "now"
                            : arena_printf(inquiry->arena, "at %s", why_time(inquiry, size->start));
    if (!size->expected_time)
        return arena_printf(inquiry->arena, "it could start %s", start);
    return arena_printf(inquiry->arena, "it could start %s, run for %s and end at %s%s", start,
                        why_duration(inquiry, size->expected_time),
                        why_time(inquiry, size->start + size->expected_time),
                        size->is_chosen ? ", which is first" : "");
}

static void explain_prospects(struct inquiry *inquiry, const FormRow *form)
{
    why_say(inquiry, form->may_wait
                         ? "Its size is chosen when it starts, to finish first. As things stand:"
                         : "It has a deadline or no time limit of its own, so it takes the best "
                           "size that fits as soon as one does:");
    for (size_t i = 0; i < form->n_sizes; i++)
        why_say(inquiry, "  with %s, %s.", size_text(inquiry, form->sizes[i]),
                prospect_text(inquiry, form->sizes[i]));
}

static const char *with_time(struct inquiry *inquiry, const FormRow__Size *size)
{
    if (!size->expected_time)
        return size_text(inquiry, size);
    return arena_printf(inquiry->arena, "%s (expected to take %s)", size_text(inquiry, size),
                        why_duration(inquiry, size->expected_time));
}

static void explain_choice(struct inquiry *inquiry, const FormRow *form)
{
    const FormRow__Size *own = form->sizes[0];
    why_say(inquiry, "It was given %s, the fastest of its sizes that it could have then.",
            with_time(inquiry, own));
    if (form->n_sizes > 1)
        why_say(inquiry, "For %s it would have waited %s more, and finished no sooner.",
                with_time(inquiry, form->sizes[1]),
                why_duration(inquiry, (uint32_t)(form->sizes[1]->start - own->start)));
}

static void explain_halves(struct inquiry *inquiry, const FormRow *form)
{
    g_autoptr(GString) partners = g_string_new(form->n_partners ? NULL : "no other job");
    for (size_t i = 0; i < form->n_partners; i++)
        g_string_append_printf(partners, "%s%s", i ? ", " : "", form->partners[i]);
    why_say(
        inquiry,
        "It is co-scheduled as %s, on half of each socket. Its time limit %s multiplied by %.3g "
        "for the worst slow-down that it may meet.",
        inquiry->job.spec->resources->job_class, inquiry->job.row->allocation ? "was" : "will be",
        (double)form->most_slowdown / NO_SLOWDOWN);
    if (form->slowdown)
        why_say(inquiry, "Beside %s, it should take %.3g times as long as on full nodes.",
                partners->str, (double)form->slowdown / NO_SLOWDOWN);
    else if (!inquiry->job.row->allocation)
        why_say(inquiry, "It may run beside %s.", partners->str);
}

void why_explain_form(struct inquiry *inquiry)
{
    const FormRow *form = inquiry->job.row->form;
    if (form && form->n_sizes)
        (inquiry->job.row->allocation ? explain_choice : explain_prospects)(inquiry, form);
    if (form && form->most_slowdown)
        explain_halves(inquiry, form);
}
