//go:build ignore

// Takes samples at calls of the target's functions. One program serves every uprobe, whose cookie gives its role and
// its number. Another serves the tracepoint at the end of system calls.

// A uprobe has no kernel frames, so nothing needs its context, whose type differs between processors.
typedef unsigned long context;

#include "../sample.h"
#include "budget.h"

#define MAX_THREADS_IN_A_CALL 4096
#define MAX_BLOCKS 65536
// Between two drains, so many calls are all sampled. Then the step between samples doubles again and again, and also
// with each part of the ring's second half, so that no storm fills that.
#define EXACT_SAMPLES 48
#define SAMPLES_A_DOUBLING 16
#define RING_PARTS 32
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
	ROLE_RETURN,
	ROLE_FREE, // (block)
};

const enum role *unused_role __attribute__((unused));

// jtop writes these. While it has paused the sampling, frees are still followed.
__u64 step, paused, recent_samples;
// The offsets in a JavaThread of what it has allocated before its present buffer, and of that buffer's start and top.
__u64 allocated_at, buffer_start_at, buffer_top_at;
// jtop reads these. offered sums the amounts of all calls, sampled or not.
__u64 untracked, offered;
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

// The serials of the sampled blocks that have not been freed, by address. A descriptor stands for a block.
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
#define SYSTEM_CALL ((__u32)REGISTER(15, 35))
#define FIRST_OF_SYSTEM_CALL REGISTER(14, 34)

static __always_inline __u64 user_register(int place)
{
	__u64 value;
	bpf_probe_read_kernel(&value, sizeof value, (__u64 *)bpf_task_pt_regs(bpf_get_current_task_btf()) + place);
	return value;
}

// weigh picks an amount with a chance in proportion to it. It returns what the amount then stands for, or 0.
static __always_inline __u64 weigh(__u64 amount)
{
	__sync_fetch_and_add(&offered, amount);
	__u64 samples = recent_samples, doublings = samples < EXACT_SAMPLES ? 0 : 1 + (samples - EXACT_SAMPLES) / SAMPLES_A_DOUBLING;
	__u64 filled = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) * RING_PARTS / bpf_ringbuf_query(&ring, BPF_RB_RING_SIZE);
	if (filled > RING_PARTS / 2)
		doublings += filled - RING_PARTS / 2;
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

// track returns the weight of a block if it can be followed, and gives its address and serial.
static __always_inline __u64 track(__u64 block, __u64 weight, __u64 *detail)
{
	if (!weight)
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

static __always_inline int resting(void)
{
	return paused || samples_account.overdrawn;
}

// leave returns the weight of a block that has been picked.
static __noinline __u64 leave(__u32 tid, __u64 *detail)
{
	struct call *call = bpf_map_lookup_elem(&under_way, &tid);
	if (!call || SP < call->sp)
		return 0;
	__u64 weight = call->weight, result_at = call->result_at, block = RESULT;
	bpf_map_delete_elem(&under_way, &tid);
	if (result_at)
		block = (__u32)block ? 0 : peek(result_at);
	return resting() || block == 0 || block == -1ULL ? 0 : track(block, weight, detail);
}

static __always_inline void describe_throw(struct header *header)
{
	bpf_probe_read_user(header->detail, sizeof header->detail, (void *)peek(SECOND));
	__u64 thread = jvm_thread(thread_pointer_of(bpf_get_current_task_btf()));
	header->serial = offered;
	if (allocated_at)
		header->allocated = peek(thread + allocated_at) + peek(thread + buffer_top_at) - peek(thread + buffer_start_at);
}

static __always_inline void on_call(__u32 tid, __u32 role)
{
	if (role == ROLE_FREE) {
		__u64 block = FIRST;
		bpf_map_delete_elem(&blocks, &block);
		return;
	}
	struct header header = {.tid = tid};
	if (role == ROLE_RETURN)
		header.period = leave(tid, header.detail);
	else if (resting())
		return;
	else if (role >= ROLE_MALLOC)
		enter(tid, role);
	else
		header.period = weigh(role == ROLE_SIZE_THIRD ? size_asked(role) : 1);
	if (!header.period)
		return;
	if (role == ROLE_THROW)
		describe_throw(&header);
	take_sample(0, &header);
}

SEC("uprobe")
int call(void *registers)
{
	__u64 began = bpf_ktime_get_ns(), cookie = bpf_get_attach_cookie(registers);
	__u32 tid = target_thread(), role = cookie;
	if (!tid)
		return 0;
	on_call(tid, role);
	charge(role == ROLE_FREE ? ACCOUNT_FREES : ACCOUNT_SAMPLES, cookie >> 32, began);
	return 0;
}

#define CALLED(x86, arm64) (number == (on_arm64 ? arm64 : x86))
#define NONE ~0U

// Accepted sockets are left out: more clients are no leak of the line that accepts them.
static __always_inline int makes_descriptor(__u32 number)
{
	return CALLED(2, NONE) // open
	       || CALLED(257, 56) // openat
	       || CALLED(437, 437) // openat2
	       || CALLED(41, 198) // socket
	       || CALLED(32, 23) // dup
	       || CALLED(213, NONE) // epoll_create
	       || CALLED(291, 20) // epoll_create1
	       || CALLED(253, NONE) // inotify_init
	       || CALLED(294, 26) // inotify_init1
	       || CALLED(290, 19) // eventfd2
	       || CALLED(283, 85) // timerfd_create
	       || CALLED(319, 279); // memfd_create
}

SEC("raw_tp/sys_exit")
int system_call(struct bpf_raw_tracepoint_args *tracepoint)
{
	struct header header = {.tid = target_thread()};
	if (!header.tid)
		return 0;
	__u64 began = bpf_ktime_get_ns();
	__s64 result = tracepoint->args[1];
	__u32 number = SYSTEM_CALL;
	if (CALLED(3, 57)) { // close
		__u64 descriptor = (__u32)FIRST_OF_SYSTEM_CALL;
		bpf_map_delete_elem(&blocks, &descriptor);
	} else if (result >= 0 && makes_descriptor(number) && !resting()) {
		header.period = track(result, weigh(1), header.detail);
	}
	if (header.period)
		take_sample(0, &header);
	charge(ACCOUNT_SAMPLES, 0, began);
	return 0;
}
