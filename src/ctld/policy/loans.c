#include "ctld/policy/loans.h"

#include "ctld/policy/emit.h"
#include "ctld/policy/nodes.h"
#include "ctld/policy/runs.h"
#include "ctld/state/loans.h"
#include "proto/status.h"
#include "util/message.h"

static void set_loan(struct policy *policy, const struct node *node, Loan *loan)
{
    const Loan *old = node_loan(node);
    if (loan && old && message_equal(loan, old))
        return;
    if (loan && (!old || loan->side != old->side || loan->wanted != old->wanted))
        loan->since = policy->now;
    NodeStatus status = *node->status;
    status.loan = loan;
    nodes_set_status(policy, node, &status);
    seats_refresh(policy->seats, seat_of(policy->seats, node));
    policy->availability_epoch++;
    emit_note_release(policy);
}

static bool is_side(Loan__Side side)
{
    return protobuf_c_enum_descriptor_get_value(&loan__side__descriptor, side);
}

static bool check_move(const struct node *node, const Loan *asked, GError **error)
{
    const Loan *loan = node_loan(node);
    const char *name = node->config->name;
    if (!loan)
        return refuse(error, STATUS__BAD_NODE_STATE, "node %s is not shared", name);
    if (!asked || asked->manner != LOAN__MANNER__IF_IDLE)
        return true;
    bool is_ours_to_undo = loan->side == loan->wanted || loan->manner == LOAN__MANNER__IF_IDLE;
    return (!loan->is_pinned && is_ours_to_undo &&
            (!node->tenants->len || asked->wanted == loan->side)) ||
           refuse(error, STATUS__BAD_NODE_STATE, "node %s is busy or pinned", name);
}

bool loans_move(struct policy *policy, const MoveNodes *move, GError **error)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    if (!state_collect_nodes(policy->state, move->nodes, nodes) || !nodes->len)
        return refuse(error, STATUS__NO_SUCH_NODE, "not all of \"%s\" are nodes", move->nodes);
    if (move->loan && !is_side(move->loan->wanted))
        return refuse(error, STATUS__UNSUPPORTED, "this controller does not know that side");
    nodes_sort_unique(nodes);
    for (size_t i = 0; i < nodes->len; i++) {
        if (!check_move(nodes->pdata[i], move->loan, error))
            return false;
    }
    for (size_t i = 0; i < nodes->len; i++) {
        Loan loan = *node_loan(nodes->pdata[i]);
        if (move->loan) {
            loan.is_settled = loan.is_settled && loan.wanted == move->loan->wanted;
            loan.wanted = move->loan->wanted;
            loan.manner = move->loan->manner;
            loan.is_pinned = move->loan->is_pinned;
        }
        set_loan(policy, nodes->pdata[i], move->loan ? &loan : NULL);
    }
    return true;
}

void loans_report(struct policy *policy, const ReportLoans__Entry *entry)
{
    const struct node *node = state_node(policy->state, entry->node);
    if (!node || !entry->loan || !is_side(entry->loan->side) || !is_side(entry->loan->wanted))
        return;
    const Loan *old = node_loan(node);
    Loan loan = *entry->loan;
    if (old) {
        bool arrives =
            loan.side == old->wanted && (loan.side != LOAN__SIDE__THEIRS || !node->tenants->len);
        loan.side = arrives ? loan.side : old->side;
        loan.is_settled = loan.is_settled && loan.side == old->wanted && loan.wanted == old->wanted;
        loan.wanted = old->wanted;
        loan.manner = old->manner;
        loan.is_pinned = old->is_pinned;
        loan.since = old->since;
    }
    set_loan(policy, node, &loan);
}

bool loans_release_guest(struct policy *policy, const struct job *job, const Outcome *given,
                         GError **error)
{
    if (job_has_ended(job) || job->progress.script_ended)
        return refuse(error, STATUS__JOB_FINISHED, "job %u has ended", job->id);
    Outcome outcome = OUTCOME__INIT;
    if (given) {
        outcome.exit_code = given->exit_code;
        outcome.signal = given->signal;
        outcome.out_of_memory = given->out_of_memory;
        outcome.detail = given->detail;
    }
    struct ending withdrawn = {JOB_STATE__CANCELLED, .by = job->uid};
    if (job_is_waiting(job)) {
        emit_ended(policy, job, withdrawn, &outcome);
        return true;
    }
    if (given && given->fault == OUTCOME__FAULT__UNREADY && !job->progress.completing)
        emit_stopping(policy, job, withdrawn, NULL);
    runs_end(policy, job, &outcome);
    return true;
}

bool loans_guest_was_released(const struct job *job)
{
    return job->outcome && job->outcome->fault == OUTCOME__FAULT__NONE;
}
