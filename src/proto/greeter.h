/* Network connections whose peers are not yet known: a bounded number of handshakes, each on a
 * thread and each with a deadline. */
#pragma once

#include <sys/socket.h>
#include <uv.h>

#include "model/cluster.pb-c.h"
#include "proto/channel.h"

struct greeter;

/* on_known owns the channel, whose peer has proved who it is. */
struct greeter *greeter_create(uv_loop_t *loop, const Site *site,
                               void (*on_known)(Channel *channel, void *arg), void *arg);

/* Cuts off the handshakes that are under way. */
void greeter_destroy(struct greeter *greeter);

/* Owns the channel from now on. */
void greeter_greet(struct greeter *greeter, Channel *channel,
                   const struct sockaddr_storage *address, bool leads);
