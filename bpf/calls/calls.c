//go:build ignore

// Takes samples at calls of the target's functions. One program serves every uprobe, and its cookie gives its role.

// A uprobe has no kernel frames, so nothing needs its context, whose type differs between processors.
typedef unsigned long context;

#include "../sample.h"

#define MAX_THREADS_IN_A_CALL 4096
#define MAX_BLOCKS 65536
// After every so many samples between two drains, the step between samples doubles, so that no storm fills the ring.
#define SAMPLES_A_DOUBLING 48
#define MAX_DOUBLINGS 20
// A call that has not returned by then never will, such as one whose return came while jtop was not looking.
#define STALE_NANOSECONDS 1000000000
#define MAP_FIXED 0x10
#define MAP_ANONYMOUS 0x20

enum role {
	ROLE_COUNT,
	// JVM_FillInStackTrace(env, throwable). The sample's detail is the head of the object.
	ROLE_THROW,
	ROLE_SIZE_THIRD, // (anything, anything, size)
	// These allocate. The sample is taken at ROLE_RETURN, and its detail is the block's address and serial.
	ROLE_MALLOC, // (size)
	ROLE_CALLOC, // (count, size)
	ROLE_SIZE_SECOND, // (anything, size)
	ROLE_POSIX_MEMALIGN, // (&block, alignment, size)
	ROLE_MMAP, // (address, size, protection, flags)
	ROLE_OPEN, // returns a descriptor, which stands for a block
	ROLE_RETURN,
	ROLE_FREE, // (block)
	ROLE_CLOSE, // (descriptor)
};

const enum role *unused_role __attribute__((unused));

// jtop writes these. While it has paused the sampling, frees are still followed.
__u64 step, paused, recent_samples;
// jtop reads these.
__u64 traps, frees, untracked;
static __u64 last_serial;

struct call {
	__u64 time, sp, result_at, weight, role;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_THREADS_IN_A_CALL);
	__type(key, __u32);
	__type(value, struct call);
} under_way SEC(".maps");

// The serials of the sampled blocks that have not been freed, by address.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_BLOCKS);
	__type(key, __u64);
	__type(value, __u64);
} blocks SEC(".maps");

// The places in the kernel's struct pt_regs.
#define REGISTER(x86, arm64) user_register(on_arm64 ? arm64 : x86)
#define FIRST REGISTER(14, 0)
#define SECOND REGISTER(13, 1)
#define THIRD REGISTER(12, 2)
#define FOURTH REGISTER(11, 3)
#define RESULT REGISTER(10, 0)
#define SP REGISTER(19, 31)

static __always_inline __u64 user_register(int place)
{
	__u64 value;
	bpf_probe_read_kernel(&value, sizeof value, (__u64 *)bpf_task_pt_regs(bpf_get_current_task_btf()) + place);
	return value;
}

// weigh picks an amount with a chance in proportion to it. It returns what the amount then stands for, or 0.
static __always_inline __u64 weigh(__u64 amount)
{
	__u64 doublings = recent_samples / SAMPLES_A_DOUBLING;
	__u64 every = step << (doublings < MAX_DOUBLINGS ? doublings : MAX_DOUBLINGS);
	if (amount < every && ((__u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32()) % every >= amount)
		return 0;
	__sync_fetch_and_add(&recent_samples, 1);
	return amount < every ? every : amount;
}

static __always_inline __u64 size_asked(__u64 role)
{
	switch (role) {
	case ROLE_MALLOC:
		return FIRST;
	case ROLE_CALLOC:
		return FIRST * SECOND;
	case ROLE_OPEN:
		return 1;
	case ROLE_SIZE_THIRD:
	case ROLE_POSIX_MEMALIGN:
		return THIRD;
	case ROLE_MMAP:
		// The JVM reserves its heap, code cache and stacks with no access, and commits them at fixed addresses.
		return (__u32)THIRD && (FOURTH & (MAP_FIXED | MAP_ANONYMOUS)) == MAP_ANONYMOUS ? SECOND : 0;
	}
	return SECOND;
}

// Only the outermost call counts, as realloc calls malloc, and malloc mmap.
static __noinline void enter(__u32 tid, __u64 role)
{
	struct call call = {.time = bpf_ktime_get_ns(), .sp = SP, .role = role};
	struct call *outer = bpf_map_lookup_elem(&under_way, &tid);
	if (outer && call.sp < outer->sp && call.time - outer->time < STALE_NANOSECONDS)
		return;
	call.weight = weigh(size_asked(role));
	call.result_at = role == ROLE_POSIX_MEMALIGN ? FIRST : 0;
	bpf_map_update_elem(&under_way, &tid, &call, BPF_ANY);
}

// leave returns the weight of a block that has been picked, and gives its address and serial.
static __noinline __u64 leave(__u32 tid, __u64 *detail)
{
	struct call *call = bpf_map_lookup_elem(&under_way, &tid);
	if (!call || SP < call->sp)
		return 0;
	__u64 weight = call->weight, result_at = call->result_at, block = RESULT;
	if (call->role == ROLE_OPEN)
		block = (__s32)block;
	bpf_map_delete_elem(&under_way, &tid);
	if (result_at)
		block = (__u32)block ? 0 : peek(result_at);
	if (!weight || paused || block == 0 || block == -1ULL)
		return 0;
	// A serial need only differ from that of the block which had the address before.
	detail[0] = block;
	detail[1] = ++last_serial;
	if (bpf_map_update_elem(&blocks, &detail[0], &detail[1], BPF_ANY)) {
		__sync_fetch_and_add(&untracked, 1);
		return 0;
	}
	return weight;
}

SEC("uprobe")
int call(void *registers)
{
	__u32 tid = target_thread();
	if (!tid)
		return 0;
	__u64 role = bpf_get_attach_cookie(registers);
	if (role >= ROLE_FREE) {
		__u64 block = role == ROLE_CLOSE ? (__u32)FIRST : FIRST;
		__sync_fetch_and_add(&frees, 1);
		bpf_map_delete_elem(&blocks, &block);
		return 0;
	}
	__sync_fetch_and_add(&traps, 1);
	struct header header = {.tid = tid};
	if (role == ROLE_RETURN)
		header.period = leave(tid, header.detail);
	else if (paused)
		return 0;
	else if (role >= ROLE_MALLOC)
		enter(tid, role);
	else
		header.period = weigh(role == ROLE_SIZE_THIRD ? size_asked(role) : 1);
	if (!header.period)
		return 0;
	if (role == ROLE_THROW)
		bpf_probe_read_user(header.detail, sizeof header.detail, (void *)peek(SECOND));
	take_sample(0, &header);
	return 0;
}
