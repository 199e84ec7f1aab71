//go:build ignore

// Takes a sample at each perf event that finds a thread of the target on its CPU.

#include <linux/types.h>

// What the kernel gives the program. The verifier knows it by this name, and its layout is one of the next two.
struct bpf_perf_event_data {
	__u64 first_register;
};

struct x86_event {
	__u64 general[17], cs, flags, sp, ss;
	__u64 period;
};

struct arm64_event {
	__u64 general[31], sp, pc, pstate;
	__u64 period;
};

typedef struct bpf_perf_event_data *context;
#define KERNEL_FRAMES

#include "sample.h"

// The verifier allows only constant offsets from ctx, and the compiler would merge the two processors' loads.
#define EVENT_FIELD(ctx, type, field) \
	({ \
		__u64 value; \
		asm volatile("%0 = *(u64 *)(%1 + %2)" : "=r"(value) : "r"(ctx), "i"(__builtin_offsetof(type, field))); \
		value; \
	})

static __always_inline void describe_event(struct bpf_perf_event_data *ctx, struct header *header)
{
	if (on_arm64) {
		header->period = EVENT_FIELD(ctx, struct arm64_event, period);
		header->kernel_bytes = (EVENT_FIELD(ctx, struct arm64_event, pstate) & 15) != 0;
	} else {
		header->period = EVENT_FIELD(ctx, struct x86_event, period);
		header->kernel_bytes = (EVENT_FIELD(ctx, struct x86_event, cs) & 3) == 0;
	}
}

SEC("perf_event")
int sample(struct bpf_perf_event_data *ctx)
{
	__u32 tid = target_thread();
	if (!tid)
		return 0;
	struct header header = {.tid = tid};
	describe_event(ctx, &header);
	take_sample(ctx, &header);
	return 0;
}
