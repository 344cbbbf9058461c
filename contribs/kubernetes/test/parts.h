#pragma once

#include "../document.h"

/* JSON, with single quotes. */
json_object *parse(const char *text);

void add_balance_tests(void);
