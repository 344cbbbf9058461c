/* For `crane web`. */
#pragma once

#include "util/arena.h"

/* This process as a packed WebShell. It exits if the current directory is gone. */
ProtobufCBinaryData web_shell_describe(Arena *arena);
