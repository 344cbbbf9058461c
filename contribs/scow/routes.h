/* The interface's calls. A handler fills in call->reply, or is false. */
#pragma once

#include "contribs/scow/call.h"
#include "contribs/scow/grpc/exchange.h"

enum scow_lane {
    LANE_QUICK,
    LANE_LISTING,
    LANE_SUBMISSION,
    LANE_ACCOUNTS,
    LANE_COUNT,
};

unsigned scow_choose_lane(const char *path);
void scow_serve(Adapter *adapter, GrpcExchange *exchange);

/* accounts.c */
bool scow_list_accounts(Call *call);
bool scow_get_all_accounts(Call *call);
bool scow_create_account(Call *call);
bool scow_add_user(Call *call);
bool scow_remove_user(Call *call);

/* blocks.c */
bool scow_block_account(Call *call);
bool scow_unblock_account(Call *call);
bool scow_query_account_block(Call *call);
bool scow_block_user(Call *call);
bool scow_unblock_user(Call *call);
bool scow_query_user_block(Call *call);

/* partitions.c */
bool scow_get_cluster_config(Call *call);
bool scow_get_available_partitions(Call *call);

/* nodes.c */
bool scow_get_cluster_info(Call *call);
bool scow_get_nodes(Call *call);

/* job_list.c */
bool scow_get_jobs(Call *call);
bool scow_get_job(Call *call);

/* job_control.c */
bool scow_cancel_job(Call *call);
bool scow_query_time_limit(Call *call);
bool scow_change_time_limit(Call *call);

/* submit.c */
bool scow_submit_job(Call *call);
bool scow_submit_script(Call *call);
