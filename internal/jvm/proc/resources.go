package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Started returns when the process began, or the zero time if it is gone.
func (p *Process) Started() time.Time {
	const startField, tick = 19, 10 * time.Millisecond // counted from the field after the name
	stat, _ := os.ReadFile(p.Path("stat"))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	var sinceBoot unix.Timespec
	if len(fields) <= startField || unix.ClockGettime(unix.CLOCK_BOOTTIME, &sinceBoot) != nil {
		return time.Time{}
	}
	ticks, _ := strconv.ParseInt(fields[startField], 10, 64)
	return time.Now().Add(time.Duration(ticks)*tick - time.Duration(sinceBoot.Nano())).Round(0)
}

// DescriptorLimit returns how many files the process may have open.
func (p *Process) DescriptorLimit() (int64, error) {
	limits, err := os.ReadFile(p.Path("limits"))
	return keyedNumber(limits, "Max open files"), err
}

// Descriptors returns how many files the process has open.
func (p *Process) Descriptors() (int64, error) {
	// From Linux 6.2 the folder's size is the count, which saves listing a server's every socket.
	if info, err := os.Stat(p.Path("fd")); err == nil && info.Size() > 0 {
		return info.Size(), nil
	}
	folder, err := os.Open(p.Path("fd"))
	if err != nil {
		return 0, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	return int64(len(names)), err
}

// keyedNumber returns the number after key on the line that begins with it, or 0.
func keyedNumber(text []byte, key string) int64 {
	for line := range bytes.Lines(text) {
		rest, found := bytes.CutPrefix(line, []byte(key))
		if found && len(rest) > 0 && (rest[0] == ' ' || rest[0] == '\t') {
			return firstNumber(rest)
		}
	}
	return 0
}

// firstNumber gives 0 for a word such as "max" or "unlimited".
func firstNumber(text []byte) int64 {
	for word := range bytes.FieldsSeq(text) {
		number, _ := strconv.ParseInt(string(word), 10, 64)
		return number
	}
	return 0
}
