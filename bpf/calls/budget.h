// Measures the time that hooks take from the target, and raises an alarm when that passes what jtop allows.

#define MAX_HOOKS 32

enum account_name {
	ACCOUNT_SAMPLES,
	ACCOUNT_FREES,
	ACCOUNT_COUNT,
};

struct budget {
	__u64 repayment; // the nanoseconds that must pass for each one taken
	__u64 burst; // the most time that can be saved up
} budgets[ACCOUNT_COUNT];

// An account is a token bucket, kept as a time.
struct account {
	__u64 due; // when all that was taken is repaid
	__u64 overdrawn; // when due passed the present, or 0
} samples_account, frees_account;

// What the kernel takes for a hit cannot be timed from in here. But it is no more than the time from one hit to the
// next on that CPU, so each hook's price starts high and falls to the shortest such time.
__u64 prices[MAX_HOOKS];

struct hit {
	__u64 ended, hook;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct hit);
} last_hit SEC(".maps");

// Each record names an account that is overdrawn.
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 16 * PAGE); // whole pages on every kernel
} alarms SEC(".maps");

const enum account_name *unused_account_name __attribute__((unused));

static __always_inline void charge(__u32 name, __u32 hook, __u64 began)
{
	struct hit *last = bpf_map_lookup_elem(&last_hit, &(__u32){0});
	if (!last)
		return;
	__u64 *last_price = &prices[last->hook % MAX_HOOKS];
	if (began - last->ended < *last_price)
		*last_price = began - last->ended;

	struct account *account = name == ACCOUNT_FREES ? &frees_account : &samples_account;
	struct budget *budget = &budgets[name];
	__u64 now = bpf_ktime_get_ns();
	if (account->due + budget->burst < now)
		account->due = now - budget->burst;
	__sync_fetch_and_add(&account->due, (now - began + prices[hook % MAX_HOOKS]) * budget->repayment);
	if (account->due > now && !account->overdrawn) {
		account->overdrawn = now;
		bpf_ringbuf_output(&alarms, &name, sizeof name, BPF_RB_FORCE_WAKEUP);
	}
	*last = (struct hit){now, hook};
}
