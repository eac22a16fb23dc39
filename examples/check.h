// The examples' error handling: say what went wrong, and stop.

#ifndef CHECK_H
#define CHECK_H

#include <lugha.h>
#include <stdio.h>
#include <stdlib.h>

static lugha_error *error;

static void check(lugha_status status) {
    if (status != LUGHA_OK) {
        fprintf(stderr, "error: %s\n", lugha_error_message(error));
        lugha_error_free(error);
        exit(1);
    }
}

#endif
