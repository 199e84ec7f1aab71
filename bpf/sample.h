// Copies what the unwinder needs from a thread of the target into a ring buffer. It decides nothing.
// The program that includes this defines the type context, and KERNEL_FRAMES if its event has any.
// One object serves x86-64 and arm64: the loader settles on_arm64 by the kernel's types.

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

// The kernel lets only a GPL-compatible program read user memory.
char LICENSE[] SEC("license") = "Dual MIT/GPL";

#define PAGE 4096
#define MAX_KERNEL_FRAMES 127
#define MAX_CHUNKS 4
#define REG_SP 19 // in header.regs, on both processors
// The most that the C library keeps between a pthread_t and the thread pointer.
#define MAX_PTHREAD_BYTES 4096
// A function that has popped its saved registers still finds them below sp.
#define RED_ZONE 128
// What to copy of a stack whose end is unknown, such as a signal stack.
#define BLIND_BYTES (32 * 1024)
#define MAX_STACK_SIZE (1ULL << 31)

// Only the fields in use are declared. The loader finds their offsets in the running kernel.
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_struct {
	unsigned long fsbase; // x86-64
	struct {
		unsigned long tp_value;
	} uw; // arm64
};

struct task_struct {
	struct thread_struct thread;
};

#pragma clang attribute pop

#define on_arm64 bpf_core_field_exists(((struct task_struct *)0)->thread.uw.tp_value)

// The fields are those of hotspot.Probe and hotspot.VirtualProbe.
struct settings {
	__u64 namespace_device, namespace_inode, pid;
	__u64 max_stack_bytes;
	__u64 thread_slot, anchor, stack_base, deoptimizing, compilations, class_unloads;
	__u64 continuation_entry, carrier, mounted;
	__u64 thread_id, continuation, tail;
	__u64 chunk_parent, chunk_size, chunk_sp, chunk_end, chunk_stack, chunk_end_counts_back;
	__u64 reference_bytes, reference_base, reference_shift, coloured;
	__u64 os_thread, pthread;
} config;

__u64 ring_full;

// How far below the thread pointer a pthread_t is on arm64, or 0 until a sample has shown it.
static volatile __u64 pthread_bytes;

enum kind {
	KIND_SAMPLE,
	// Frames that a virtual thread has in the heap. They come just before their sample, from the same CPU.
	KIND_CHUNK,
};

enum flag {
	FLAG_CUT = 1,
	FLAG_DEOPTIMIZING = 2,
};

// A record is a header, room for the kernel's frames, and the copied bytes.
struct header {
	__u64 time, period;
	__u64 regs[21]; // see copy_registers
	__u64 thread, anchor[3], continuation_entry;
	__u64 virtual_thread, virtual_id;
	__u64 class_unloads;
	__u64 start; // the address of the first copied byte
	__u32 bytes, kernel_bytes;
	__u32 compilations, tid, cpu;
	__u16 kind, flags;
	__u8 comm[16];
	__u64 detail[2], serial, allocated; // of a call: see calls/calls.c
};

struct record {
	struct header header;
	__u64 kernel[MAX_KERNEL_FRAMES];
	__u8 data[];
};

// Keeps the types in BTF, from which their Go twins are generated.
const struct record *unused_record __attribute__((unused));
const enum kind *unused_kind __attribute__((unused));
const enum flag *unused_flag __attribute__((unused));

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, PAGE); // set at load
} ring SEC(".maps");

// peek gives 0 for an address that cannot be read.
static __always_inline __u64 peek(__u64 address)
{
	__u64 value;
	bpf_probe_read_user(&value, sizeof value, (void *)address);
	return value;
}

static __always_inline __u32 peek32(__u64 address)
{
	__u32 value;
	bpf_probe_read_user(&value, sizeof value, (void *)address);
	return value;
}

// One page that was never touched fails a whole read. Here it only leaves zeros.
static __always_inline void copy_by_page(struct record *record, __u32 capacity)
{
	__u64 skipped = record->header.start % PAGE;
	__u64 start = record->header.start - skipped, bytes = record->header.bytes + skipped;
	record->header.start = start;
	record->header.bytes = bytes;
#pragma clang loop unroll(disable)
	for (__u32 done = 0; done < capacity; done += PAGE) {
		if (done >= bytes)
			break;
		bpf_probe_read_user(record->data + done, PAGE, (void *)(start + done));
	}
}

static __always_inline int emit_sized(context ctx, struct header *header, __u32 capacity)
{
	struct record *record = bpf_ringbuf_reserve(&ring, sizeof(struct record) + capacity, 0);
	if (!record)
		return -1;
	bpf_probe_read_kernel(&record->header, sizeof *header, header);
#ifdef KERNEL_FRAMES
	if (header->kernel_bytes) {
		long bytes = bpf_get_stack(ctx, record->kernel, sizeof record->kernel, 0);
		record->header.kernel_bytes = bytes > 0 ? bytes : 0;
	}
#else
	barrier_var(ctx); // or callers leave the argument unset, which the verifier refuses
#endif
	__u64 bytes = header->bytes;
	barrier_var(bytes);
	if (bytes > capacity || bpf_probe_read_user(record->data, bytes, (void *)header->start))
		copy_by_page(record, capacity);
	// jtop drains on a timer. A wake-up would cost the sampled thread a second interrupt.
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return 0;
}

// The verifier wants the size of a reservation constant. It checks this function once, as it is global.
__noinline int emit(context ctx, struct header *header)
{
	if (!header)
		return -1;
	__u64 span = header->bytes + header->start % PAGE;
#define TRY(pages) \
	if (span <= (pages) * PAGE) \
		return emit_sized(ctx, header, (pages) * PAGE)
	TRY(1);
	TRY(2);
	TRY(3);
	TRY(4);
	TRY(6);
	TRY(9);
	TRY(13);
	TRY(20);
	TRY(32);
	TRY(64);
	TRY(129);
	TRY(320);
	TRY(1025);
	return -1;
}

static __always_inline __u64 uncolour(__u64 pointer)
{
	if (!config.coloured)
		return pointer;
	// The one set bit among bits 12 to 15 says how far the address is shifted.
	__u64 remapped = pointer >> 12 & 15;
	return pointer >> (remapped & 1 ? 13 : remapped & 2 ? 14 : remapped & 4 ? 15 : 16);
}

static __noinline __u64 reference(__u64 field)
{
	if (config.reference_bytes == 8)
		return uncolour(peek(field));
	__u64 narrow = peek32(field);
	return narrow ? config.reference_base + (narrow << (config.reference_shift & 63)) : 0;
}

// The chunks change whenever the thread yields or returns, so they cannot be read later.
__noinline int emit_chunks(context ctx, struct header *header, __u64 carrier)
{
	if (!header)
		return -1;
	header->kind = KIND_CHUNK;
	__u64 chunk = reference(reference(carrier + config.continuation) + config.tail);
	for (int i = 0; i < MAX_CHUNKS && chunk; i++) {
		__u64 sp = peek32(chunk + config.chunk_sp), end = peek32(chunk + config.chunk_end);
		if (config.chunk_end_counts_back)
			end = peek32(chunk + config.chunk_size) - end;
		if (sp < end) {
			// The top frame's pc and frame pointer are the two words before its sp.
			header->start = chunk + config.chunk_stack + 8 * (sp - 2);
			__u64 bytes = 8 * (end - sp + 2);
			header->bytes = bytes;
			if (bytes > config.max_stack_bytes || emit(ctx, header))
				break;
		}
		chunk = reference(chunk + config.chunk_parent);
	}
	header->kind = KIND_SAMPLE;
	return 0;
}

__noinline int probe_virtual_thread(context ctx, struct header *header)
{
	if (!header)
		return -1;
	__u64 thread = header->thread, entry = peek(thread + config.continuation_entry);
	// A thread that is not a Java thread has something else at that offset.
	if (entry - header->regs[REG_SP] > MAX_STACK_SIZE)
		return 0;
	header->continuation_entry = entry;
	__u64 carrier = uncolour(peek(peek(thread + config.carrier)));
	__u64 mounted = uncolour(peek(peek(thread + config.mounted)));
	__u64 id = peek(mounted + config.thread_id);
	if (id && id != peek(carrier + config.thread_id)) {
		header->virtual_thread = mounted;
		header->virtual_id = id;
	}
	return emit_chunks(ctx, header, carrier);
}

// On arm64 a pthread's block ends at its thread pointer, and its size is the C library's secret. The right size
// is the one that leads to a Thread that points back.
__noinline int measure_pthread(__u64 thread_pointer)
{
#pragma clang loop unroll(disable)
	for (__u64 size = 8; size <= MAX_PTHREAD_BYTES; size += 8) {
		__u64 pthread = thread_pointer - size, thread = peek(pthread + config.thread_slot);
		if (peek(peek(thread + config.os_thread) + config.pthread) == pthread) {
			pthread_bytes = size;
			break;
		}
	}
	return 0;
}

// jvm_thread returns the JVM's Thread, or 0.
static __always_inline __u64 jvm_thread(__u64 thread_pointer)
{
	if (!config.thread_slot)
		return 0;
	if (on_arm64 && !pthread_bytes) {
		measure_pthread(thread_pointer);
		if (!pthread_bytes)
			return 0;
	}
	return peek(thread_pointer - pthread_bytes + config.thread_slot);
}

// copy_registers copies x86-64's struct pt_regs. Of arm64's it takes x3, x4, x8 to x22, x29, x30, sp and pc.
static __always_inline void copy_registers(struct header *header, struct task_struct *task)
{
	__u64 *from = (__u64 *)bpf_task_pt_regs(task), *to = header->regs;
	if (on_arm64) {
		bpf_probe_read_kernel(to, 2 * 8, from + 3);
		bpf_probe_read_kernel(to + 2, 15 * 8, from + 8);
		bpf_probe_read_kernel(to + 17, 4 * 8, from + 29);
	} else {
		bpf_probe_read_kernel(to, sizeof header->regs, from);
	}
}

static __always_inline __u64 thread_pointer_of(struct task_struct *task)
{
	return on_arm64 ? BPF_CORE_READ(task, thread.uw.tp_value) : BPF_CORE_READ(task, thread.fsbase);
}

// probe_thread returns the end of the thread's stack, if the JVM knows it.
static __always_inline __u64 probe_thread(context ctx, struct header *header, __u64 thread)
{
	if (!thread)
		return 0;
	header->thread = thread;
	bpf_probe_read_user(header->anchor, sizeof header->anchor, (void *)(thread + config.anchor));
	if (config.deoptimizing && peek(thread + config.deoptimizing))
		header->flags |= FLAG_DEOPTIMIZING;
	if (config.continuation_entry) {
		__u32 kernel_bytes = header->kernel_bytes; // only the sample itself has kernel frames
		header->kernel_bytes = 0;
		probe_virtual_thread(ctx, header);
		header->kernel_bytes = kernel_bytes;
	}
	return peek(thread + config.stack_base);
}

// target_thread returns the id of the current thread in the target's PID namespace, or 0 for another process.
static __always_inline __u32 target_thread(void)
{
	struct bpf_pidns_info ids;
	if (bpf_get_ns_current_pid_tgid(config.namespace_device, config.namespace_inode, &ids, sizeof ids))
		return 0;
	return ids.tgid == config.pid ? ids.pid : 0;
}

// take_sample completes a header that has its thread and period, and emits it with the stack.
static __always_inline void take_sample(context ctx, struct header *header)
{
	header->time = bpf_ktime_get_ns();
	header->cpu = bpf_get_smp_processor_id();
	struct task_struct *task = bpf_get_current_task_btf();
	copy_registers(header, task);
	bpf_get_current_comm(header->comm, sizeof header->comm);
	if (config.compilations)
		header->compilations = peek32(config.compilations);
	if (config.class_unloads)
		header->class_unloads = peek(config.class_unloads);

	// A pthread's own block lies just above its frames, and the JVM counts it as stack. So the lower bound holds.
	__u64 sp = header->regs[REG_SP];
	__u64 thread_pointer = thread_pointer_of(task);
	__u64 end = probe_thread(ctx, header, jvm_thread(thread_pointer));
	if (thread_pointer - sp < end - sp)
		end = thread_pointer;
	if (end - sp > MAX_STACK_SIZE)
		end = sp + BLIND_BYTES;
	header->start = sp - RED_ZONE;
	__u64 bytes = end - header->start;
	if (bytes > config.max_stack_bytes) {
		bytes = config.max_stack_bytes;
		header->flags |= FLAG_CUT;
	}
	header->bytes = bytes;
	if (emit(ctx, header))
		__sync_fetch_and_add(&ring_full, 1);
}
