package sampler

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/features"
	"github.com/cilium/ebpf/link"

	"jtop/bpf/calls"
)

// Account is a set of hooks that share a budget, and go in and out together.
type Account = calls.ProgramAccountName

// The accounts. Frees have their own, as they cannot be followed only now and then.
const (
	Sampling = calls.ProgramAccountNameACCOUNT_SAMPLES
	Freeing  = calls.ProgramAccountNameACCOUNT_FREES
	accounts = calls.ProgramAccountNameACCOUNT_COUNT
)

// maxHooks is the size of the program's table of prices.
const maxHooks = 32

// The prices at which hooks start, which are above what any machine has shown.
const (
	systemCallPrice = time.Microsecond
	emulatedPrice   = 3 * time.Microsecond
	steppedPrice    = 30 * time.Microsecond
)

// Breakpoint is a place in a file that the target has mapped. Other processes that map the file get none.
type Breakpoint struct {
	File   *os.File
	Offset uint64
	Role   calls.ProgramRole
	// Stepped is true if the kernel has to run the instruction elsewhere, rather than emulate it.
	Stepped bool
}

// Account returns the one that pays for the breakpoint.
func (b Breakpoint) Account() Account {
	if b.Role == calls.ProgramRoleROLE_FREE {
		return Freeing
	}
	return Sampling
}

func (b Breakpoint) onReturn() bool { return b.Role == calls.ProgramRoleROLE_RETURN }

// LeavesMapping reports whether a hit makes the kernel add a page of code to the target, which stays.
func (b Breakpoint) LeavesMapping() bool { return b.Stepped || b.onReturn() }

// RemovesAtOnce reports whether the kernel takes breakpoints out within microseconds, as it does with a multi-uprobe.
// Those reach all threads of a process from Linux 6.10. Other uprobes can stay for a tenth of a second each.
var RemovesAtOnce = sync.OnceValue(func() bool {
	const linux610 = 6<<16 | 10<<8
	version, _ := features.LinuxVersionCode()
	return version >= linux610 && features.HaveBPFLinkUprobeMulti() == nil
})

func startingPrices(breakpoints []Breakpoint) (prices [maxHooks]time.Duration) {
	prices[0] = systemCallPrice
	for i, at := range breakpoints {
		prices[i] = emulatedPrice
		if at.LeavesMapping() {
			prices[i] = steppedPrice
		}
	}
	return prices
}

// Hook sets an account's hooks. It stops early if they overdraw it meanwhile.
func (c *Calls) Hook(account Account) error {
	for _, attach := range c.attachments(account) {
		hook, err := attach()
		if errors.Is(err, fs.ErrPermission) {
			return errors.New("no permission to set a breakpoint: run jtop with sudo (in a container, it needs CAP_SYS_ADMIN)")
		}
		if err == nil {
			err = c.keeper.store(account, hook)
		}
		if err != nil || c.Balance(account).Overdrawn != 0 {
			c.Unhook(account) // the alarm may have come before the keeper had the hook
			return err
		}
	}
	return nil
}

// Unhook takes out what is left of an account's hooks.
func (c *Calls) Unhook(account Account) { c.keeper.release(account) }

// Hooked reports whether an account's hooks have all been in since Hook, and within their budget.
func (c *Calls) Hooked(account Account) bool {
	return c.Balance(account).Overdrawn == 0 && c.keeper.holds(account)
}

type attachment func() (link.Link, error)

// attachments put the first breakpoints last. Those are hit most, and none can go out before its link is made.
func (c *Calls) attachments(account Account) (all []attachment) {
	if len(c.breakpoints) == 0 && account == Sampling {
		return []attachment{func() (link.Link, error) {
			return link.AttachRawTracepoint(link.RawTracepointOptions{Name: "sys_exit", Program: c.objects.SystemCall})
		}}
	}
	var groups [][]int
	for i, at := range slices.Backward(c.breakpoints) {
		if at.Account() != account {
			continue
		}
		group := slices.IndexFunc(groups, func(group []int) bool {
			other := c.breakpoints[group[0]]
			return RemovesAtOnce() && other.File == at.File && other.onReturn() == at.onReturn()
		})
		if group < 0 {
			group, groups = len(groups), append(groups, nil)
		}
		groups[group] = append(groups[group], i)
	}
	for _, group := range groups {
		all = append(all, func() (link.Link, error) { return c.attach(group) })
	}
	return all
}

// attach takes the numbers of breakpoints that one link can hold.
func (c *Calls) attach(numbers []int) (link.Link, error) {
	first := c.breakpoints[numbers[0]]
	code, err := link.OpenExecutable(fmt.Sprint("/proc/self/fd/", first.File.Fd()))
	if err != nil {
		return nil, err
	}
	options := link.UprobeMultiOptions{PID: uint32(c.pid)}
	for _, i := range numbers {
		options.Addresses = append(options.Addresses, c.breakpoints[i].Offset)
		options.Cookies = append(options.Cookies, uint64(i)<<32|uint64(c.breakpoints[i].Role))
	}
	many, one := code.UprobeMulti, code.Uprobe
	if first.onReturn() {
		many, one = code.UretprobeMulti, code.Uretprobe
	}
	if RemovesAtOnce() {
		return many(nil, c.objects.Call, &options)
	}
	return one("jtop", c.objects.Call, &link.UprobeOptions{Address: first.Offset, PID: c.pid, Cookie: options.Cookies[0]})
}

// Budget is what an account's hooks may take from the target.
type Budget struct {
	Cores float64       // on average
	Burst time.Duration // the time whose allowance can be saved up
}

// SetBudgets takes one for each account.
func (c *Calls) SetBudgets(sampling, freeing Budget) {
	var all [accounts]calls.ProgramBudget
	for account, budget := range map[Account]Budget{Sampling: sampling, Freeing: freeing} {
		all[account].Repayment, all[account].Burst = uint64(max(1/budget.Cores, 1)), uint64(budget.Burst)
	}
	_ = c.objects.Budgets.Set(all) // cannot fail while c is open
}

// Balance is the state of an account, laid out as in the program. Its times are those of proc.Monotonic.
type Balance struct {
	// Due is when all that the hooks have taken is repaid.
	Due time.Duration
	// Overdrawn is when they passed their budget, or 0.
	Overdrawn time.Duration
}

func (c *Calls) account(account Account) *ebpf.Variable {
	if account == Freeing {
		return c.objects.FreesAccount
	}
	return c.objects.SamplesAccount
}

// Balance reads an account.
func (c *Calls) Balance(account Account) (balance Balance) {
	_ = c.account(account).Get(&balance) // cannot fail while c is open
	return balance
}

// SetBalance writes an account whose hooks are out.
func (c *Calls) SetBalance(account Account, balance Balance) {
	_ = c.account(account).Set(balance) // cannot fail while c is open
}
