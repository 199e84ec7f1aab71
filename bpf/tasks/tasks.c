//go:build ignore

// An iterator over the kernel's tasks that writes one record for each thread of the target.

#include <linux/types.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

// Only the fields in use are declared. The loader finds their offsets in the running kernel.
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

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

struct task_struct {
	unsigned int __state;
	int exit_state;
	struct sched_entity se;
	struct sched_info sched_info;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	__u64 utime;
	__u64 stime;
	char comm[16];
};

struct task_struct___before_5_14 {
	long state;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop

struct record {
	__u64 runtime;
	__u64 user;
	__u64 system;
	__u64 run_queue;
	__u32 tid;
	__u32 inner_tid;
	__u32 state;
	__u32 exit_state;
	__u8 comm[16];
};

// As jtop's PID namespace sees it.
const volatile int target_pid;

// id_at returns an id in the namespace at a level of nesting, which is 0 on the host.
static int id_at(struct pid *pid, unsigned int level)
{
	struct upid *id = (void *)pid->numbers + level * bpf_core_type_size(struct upid);
	return BPF_CORE_READ(id, nr);
}

static __u32 state_of(struct task_struct *task)
{
	if (bpf_core_field_exists(task->__state))
		return task->__state;
	struct task_struct___before_5_14 *old = (void *)task;
	return BPF_CORE_READ(old, state);
}

SEC("iter/task")
int list_threads(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	if (!task)
		return 0;

	// The iterator runs in the thread that reads it, and visits only what that thread's namespace can see.
	struct task_struct *reader = (void *)bpf_get_current_task();
	unsigned int level = BPF_CORE_READ(reader, thread_pid, level);
	if (id_at(task->group_leader->thread_pid, level) != target_pid)
		return 0;

	struct pid *pid = task->thread_pid;
	struct record record = {
		.runtime = task->se.sum_exec_runtime,
		.user = task->utime,
		.system = task->stime,
		.tid = id_at(pid, level),
		.inner_tid = id_at(pid, pid->level),
		.state = state_of(task),
		.exit_state = task->exit_state,
	};
	if (bpf_core_field_exists(task->sched_info.run_delay))
		record.run_queue = task->sched_info.run_delay;
	__builtin_memcpy(record.comm, task->comm, sizeof(record.comm));
	bpf_seq_write(ctx->meta->seq, &record, sizeof(record));
	return 0;
}

// Keeps the record's type in the object, from which its Go twin is generated.
const struct record *unused_record __attribute__((unused));

// The kernel offers bpf_seq_write only to programs under a licence that is compatible with the GPL.
char licence[] SEC("license") = "Dual MIT/GPL";
