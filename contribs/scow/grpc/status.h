/* How a gRPC call ends. */
#pragma once

#include <glib.h>

enum grpc_code {
    GRPC_OK = 0,
    GRPC_UNKNOWN = 2,
    GRPC_INVALID_ARGUMENT = 3,
    GRPC_NOT_FOUND = 5,
    GRPC_ALREADY_EXISTS = 6,
    GRPC_PERMISSION_DENIED = 7,
    GRPC_RESOURCE_EXHAUSTED = 8,
    GRPC_FAILED_PRECONDITION = 9,
    GRPC_UNIMPLEMENTED = 12,
    GRPC_INTERNAL = 13,
    GRPC_UNAVAILABLE = 14,
};

/* All zero is success. */
struct grpc_status {
    enum grpc_code code;
    const char *reason; /* of the ErrorInfo; it is never freed */
    char *message;      /* UTF-8 */
};

/* The message is mended if it is not UTF-8, and cut so that any client takes the trailers. */
void grpc_status_set(struct grpc_status *status, enum grpc_code code, const char *reason,
                     const char *message);
void grpc_status_clear(struct grpc_status *status);

/* The values of grpc-message and grpc-status-details-bin. The caller frees them. */
char *grpc_status_message(const struct grpc_status *status);
char *grpc_status_details(const struct grpc_status *status);
