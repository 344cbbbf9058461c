/* Does what the policy asks of a site's scripts and nodes: it is the policy's agency. */
#pragma once

#include "ctld/server/types.h"

/* Before the policy is configured. */
void site_work_begin(struct server *server);
void site_work_end(struct server *server);

/* Keeps the files of a configuration that has taken effect, for nodes that have none. */
void site_work_keep_files(struct server *server, const Cluster *cluster);
ConfigFiles *site_work_files(const struct server *server);

void site_work_follow(struct server *server, const Record *record);

/* Starts the programs whose records are durable. */
void site_work_tend(struct server *server);

/* What a job's scripts are told of it. The caller frees it. */
Stay *site_work_describe(const struct job *job);

/* For a program that is about no job: this process's, and where the cluster is. */
GStrv site_work_environment(const struct server *server);
