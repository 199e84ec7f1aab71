// What method timing and thread suspension share.
#pragma once

#include "agent.h"

// Repeated in timing.go.
enum { OP_INSTALL_PROBES = 64, OP_TIMING, OP_SUSPEND, OP_RESUME };

// suspend.c

bool suspension_command(struct connection *, JNIEnv *, u32 op, struct reader *request, struct writer *reply);
void resume_all(struct connection *, JNIEnv *);
// While a thread is suspended, the listener must run no Java code and retransform no class. It could come to
// wait for that thread, through a lock or through the collector, and then nobody would resume it.
bool any_thread_suspended(void);
