/* The cluster's metrics, for Prometheus. Each scrape asks the controller as the user who scrapes.
 */
#pragma once

#include "http/service.h"
#include "model/cluster.pb-c.h"
#include "proto/channel.h"

bool metrics_are_asked_for(const HttpRequest *request);
void metrics_serve(const Site *site, struct identity user, HttpReply *reply);

/* A port that serves them to anyone, as to a user with no rights. The site and the directory must
 * outlive it. */
struct metrics_port *metrics_port_open(const Site *site, const char *address, const char *spool_dir,
                                       GError **error);
void metrics_port_close(struct metrics_port *port);
