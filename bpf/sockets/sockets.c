//go:build ignore

// Notes when a thread of the target reads or writes a TCP socket, and whom it wakes while it serves a request.
// It sees lengths and times, and no payload.

#include <linux/types.h>

typedef __u64 *context;

#include "../sample.h"

#include <bpf/bpf_endian.h>

#define TCP 6
#define INET 2
#define PEEK 2
#define PORTS 65536
#define DESCRIPTORS 65536 // higher ones share a slot
#define THREAD_SLOTS 4096
#define IDENTITY_SLOTS 256
// How many hand-overs are followed from the thread that read a request.
#define HOPS 3

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct in6_addr {
	union {
		__u8 u6_addr8[16];
	} in6_u;
};

struct sock_common {
	__u32 skc_daddr;
	__u16 skc_dport, skc_num;
	unsigned short skc_family;
	struct in6_addr skc_v6_daddr;
};

struct sock {
	struct sock_common __sk_common;
	__u16 sk_protocol;
};

struct inet_connection_sock {
	struct {
		__u32 lrcvtime;
	} icsk_ack;
};

struct tcp_sock {
	struct inet_connection_sock inet_conn;
	__u64 tcp_mstamp;
};

struct upid {
	int nr;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct sched_entity {
	__u64 sum_exec_runtime;
};

struct sched_info {
	unsigned long long run_delay;
};

struct task_struct___counted {
	struct sched_entity se;
	struct sched_info sched_info;
	unsigned long nvcsw;
	int pid, tgid;
	__u64 start_time;
	struct pid *thread_pid;
};

#pragma clang attribute pop

enum event_kind {
	EVENT_ASKED,    // a client's bytes were read
	EVENT_ANSWERED, // bytes were written to a client
	EVENT_CALLED,   // bytes were written to a peer
	EVENT_RETURNED, // a peer's bytes were read
	EVENT_WOKE,
};

// The counters and the thread of a waking are those of the one that is woken.
struct event {
	__u64 time, runtime, run_queue, thread, virtual_id;
	__u32 tid, switches;
	__u32 subject; // a descriptor, or the id of the thread that is woken
	__u32 bytes, unread_ticks, unread_micros, one_in;
	__u16 kind, port;
	__u8 address[16];
};

const struct event *unused_event __attribute__((unused));
const enum event_kind *unused_event_kind __attribute__((unused));

// jtop sets these while the program runs.
__u8 listening[PORTS / 8];
__u32 one_in;  // 0 follows every request and call. Otherwise so many requests share one that is followed, with its calls.
__u32 waiting; // jtop sleeps until the next request

enum phase { FOLLOWED = 1, UNANSWERED = 2 };

static __u8 phases[DESCRIPTORS];
static __u8 hops_left[THREAD_SLOTS];
// What is dear to look up about a thread. Two threads can share a slot, so each CPU has its own.
struct identity {
	__u64 started, thread;
	__u32 inner_tid;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, IDENTITY_SLOTS);
	__type(key, __u32);
	__type(value, struct identity);
} identities SEC(".maps");

static __u32 target_tgid;

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} hits SEC(".maps");

// Every process of the machine passes here, so the look at namespaces is made only until it first succeeds.
static __always_inline int in_target(void)
{
	__u32 tgid = bpf_get_current_pid_tgid() >> 32;
	if (!target_tgid && target_thread())
		target_tgid = tgid;
	if (!tgid || tgid != target_tgid)
		return 0;
	__u32 only = 0;
	__u64 *count = bpf_map_lookup_elem(&hits, &only);
	if (count)
		++*count;
	return 1;
}

static __always_inline __u64 saved_register(int x86, int arm64)
{
	__u64 value = 0, *registers = (__u64 *)bpf_task_pt_regs(bpf_get_current_task_btf());
	bpf_probe_read_kernel(&value, sizeof value, registers + (on_arm64 ? arm64 : x86));
	return value;
}

static __always_inline __u32 descriptor(void)
{
	return saved_register(14, 34);
}

// A timer or a packet wakes in the name of whatever it interrupts. One thread hands work to another by a futex.
static __always_inline int in_futex(void)
{
	return (__u32)saved_register(15, 35) == (on_arm64 ? 98 : 202);
}

static __always_inline __u32 inner_tid(struct task_struct___counted *t)
{
	struct pid *pid = t->thread_pid;
	struct upid *id = (void *)pid->numbers + pid->level * bpf_core_type_size(struct upid);
	return BPF_CORE_READ(id, nr);
}

static __always_inline __u64 virtual_id(__u64 thread)
{
	if (!thread || !config.continuation_entry || !peek(thread + config.continuation_entry))
		return 0;
	return peek(uncolour(peek(peek(thread + config.mounted))) + config.thread_id);
}

static __always_inline struct event *begin_event(enum event_kind kind, struct task_struct___counted *counted)
{
	struct task_struct___counted *current = (struct task_struct___counted *)bpf_get_current_task_btf();
	__u32 slot = (__u32)current->pid % IDENTITY_SLOTS;
	struct identity *known = bpf_map_lookup_elem(&identities, &slot);
	if (!known)
		return 0;
	if (known->started != current->start_time || !known->thread)
		*known = (struct identity){current->start_time, jvm_thread(thread_pointer_of((struct task_struct *)current)), inner_tid(current)};
	struct event *event = bpf_ringbuf_reserve(&ring, sizeof *event, 0);
	if (!event) {
		__sync_fetch_and_add(&ring_full, 1);
		return 0;
	}
	*event = (struct event){
		.time = bpf_ktime_get_ns(), .kind = kind, .one_in = one_in,
		.tid = known->inner_tid, .thread = known->thread, .virtual_id = virtual_id(known->thread),
		.runtime = counted->se.sum_exec_runtime, .switches = counted->nvcsw,
	};
	if (bpf_core_field_exists(counted->sched_info.run_delay))
		event->run_queue = counted->sched_info.run_delay;
	return event;
}

// follows keeps the state of a client's connection: a read after a write begins the next request.
static __always_inline int follows(__u32 fd, int reads, __u8 *hops)
{
	__u8 *phase = &phases[fd % DESCRIPTORS];
	if (reads && !(*phase & UNANSWERED))
		*phase = UNANSWERED | (one_in <= 1 || bpf_get_prandom_u32() % one_in == 0 ? FOLLOWED : 0);
	else if (!reads)
		*phase &= ~UNANSWERED;
	*hops = *phase == (UNANSWERED | FOLLOWED) ? HOPS : 0;
	return *phase & FOLLOWED;
}

static __always_inline int transfer(context ctx, int reads)
{
	struct sock *sk = (struct sock *)ctx[0];
	int bytes = ctx[1], flags = ctx[2];
	if (!in_target() || bytes <= 0 || !sk || sk->sk_protocol != TCP || flags & PEEK)
		return 0;
	struct task_struct___counted *current = (struct task_struct___counted *)bpf_get_current_task_btf();
	__u8 *hops = &hops_left[(__u32)current->pid % THREAD_SLOTS];
	__u16 local = sk->__sk_common.skc_num;
	int inbound = listening[local / 8] >> local % 8 & 1;
	if (!inbound && one_in && !*hops)
		return 0;
	__u32 fd = descriptor();
	if (inbound && !follows(fd, reads, hops))
		return 0;

	struct event *event = begin_event(inbound ? (reads ? EVENT_ASKED : EVENT_ANSWERED) : (reads ? EVENT_RETURNED : EVENT_CALLED), current);
	if (!event)
		return 0;
	event->subject = fd;
	event->bytes = bytes;
	event->port = bpf_ntohs(sk->__sk_common.skc_dport);
	__u64 wake_up = BPF_RB_NO_WAKEUP;
	if (inbound && reads) {
		struct tcp_sock *tcp = bpf_skc_to_tcp_sock(sk);
		if (tcp) {
			event->unread_ticks = (__u32)bpf_jiffies64() - tcp->inet_conn.icsk_ack.lrcvtime;
			// The last packet may be later than the request, so this is only the least.
			event->unread_micros = event->time / 1000 - tcp->tcp_mstamp;
		}
		if (waiting) {
			waiting = 0;
			wake_up = BPF_RB_FORCE_WAKEUP;
		}
	} else if (!inbound && sk->__sk_common.skc_family == INET) {
		event->address[10] = event->address[11] = 0xff;
		bpf_core_read(event->address + 12, 4, &sk->__sk_common.skc_daddr);
	} else if (!inbound && bpf_core_field_exists(sk->__sk_common.skc_v6_daddr)) {
		bpf_core_read(event->address, 16, &sk->__sk_common.skc_v6_daddr);
	}
	bpf_ringbuf_submit(event, wake_up);
	return 0;
}

SEC("tp_btf/sock_recv_length")
int received(context ctx)
{
	return transfer(ctx, 1);
}

SEC("tp_btf/sock_send_length")
int sent(context ctx)
{
	return transfer(ctx, 0);
}

SEC("tp_btf/sched_waking")
int waking(context ctx)
{
	struct task_struct___counted *woken = (struct task_struct___counted *)ctx[0];
	if ((__u32)woken->tgid != target_tgid)
		return 0;
	__u8 hops = hops_left[(__u32)bpf_get_current_pid_tgid() % THREAD_SLOTS];
	if (!in_target() || !hops || !in_futex())
		return 0;
	hops_left[(__u32)woken->pid % THREAD_SLOTS] = hops - 1;
	struct event *event = begin_event(EVENT_WOKE, woken);
	if (!event)
		return 0;
	event->subject = inner_tid(woken);
	event->thread = jvm_thread(thread_pointer_of((struct task_struct *)woken));
	bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
	return 0;
}
