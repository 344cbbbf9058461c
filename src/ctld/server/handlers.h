/* The handler of each request (proto/rpc.proto). */
#pragma once

#include "ctld/server/types.h"

handler handle_list_jobs; /* list_jobs.c */
handler handle_get_script;
handler handle_submit; /* change_jobs.c */
handler handle_act_on_jobs;
handler handle_update_jobs;
handler handle_wait_job;    /* waiters.c */
handler handle_create_step; /* step_requests.c */
handler handle_withdraw_step;
handler handle_get_pass;
handler handle_list_steps;
handler handle_signal_step;
handler handle_release_job;
handler handle_list_nodes; /* list_cluster.c */
handler handle_get_cluster;
handler handle_update_nodes; /* administer.c */
handler handle_change_partition;
handler handle_change_nodes;
handler handle_exclude_from_power_saving;
handler handle_get_config_files;
handler handle_administer;
handler handle_list_reservations; /* reservations.c */
handler handle_change_reservation;
handler handle_list_priorities; /* list_priorities.c */
handler handle_list_shares;     /* list_shares.c */
handler handle_get_statistics;  /* statistics.c */
handler handle_list_accounts;   /* account_requests.c */
handler handle_change_accounts;
handler handle_change_job_group; /* extra_requests.c */
handler handle_list_job_groups;
handler handle_report_readings;
handler handle_judge;
handler handle_import;      /* imports.c */
handler handle_issue_token; /* tokens.c */
handler handle_set_crontab; /* customs/requests.c */
handler handle_get_crontab;
handler handle_set_trigger;
handler handle_list_triggers;
handler handle_clear_triggers;
handler handle_issue_sign_in; /* sign_ins.c */
handler handle_redeem_sign_in;

/* A job's row with ROW_ALL, in the arena. */
JobRow *job_row_create(struct server *server, const struct job *job, Arena *arena);
