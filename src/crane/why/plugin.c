/* The order of the queue where a policy plug-in decides it. */
#include "crane/why/inquiry.h"

bool why_explain_plugin(struct inquiry *inquiry)
{
    const ClusterView *cluster = inquiry->viewer->cluster;
    const PluginStatus *status = cluster->plugin;
    const JobRow *row = inquiry->job.row;
    if (!status || !cluster->policy->plugin)
        return false;
    const char *path = cluster->policy->plugin->path;
    bool runs = status->state == PLUGIN_STATUS__STATE__RUNNING;
    if (runs && (!status->ranks || row->spec->priority > 1))
        return false;
    if (!runs)
        why_say(inquiry, "The policy plug-in %s is off, so Crane's own order holds.", path);
    else if (*row->plugin_score)
        why_say(inquiry,
                "The policy plug-in %s orders the queue, highest score first. It gives this job, "
                "or an older one like it, %s.",
                path, row->plugin_score);
    else
        why_say(inquiry,
                "The policy plug-in %s has not scored it, so it follows the jobs that have a "
                "score, by priority.",
                path);
    bool is_scored = runs && *row->plugin_score;
    if (!is_scored && *status->last_fault)
        why_say(inquiry, "The plug-in's last fault: %s", status->last_fault);
    return is_scored;
}
