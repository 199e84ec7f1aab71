// Exact method timing.
#include "agent.h"

const struct part timing_part = {.set_callbacks = NULL, .command = NULL, .closed = NULL};
