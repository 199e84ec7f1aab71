package symbols

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"os"
	"slices"
	"strconv"

	"jtop/internal/profile"
)

// maxKernelFunction bounds a function's size, which kallsyms does not give.
const maxKernelFunction = 1 << 20

// Kernel names kernel addresses. Its zero value knows none.
type Kernel struct {
	functions []kernelFunction // by address
	names     []byte
}

type kernelFunction struct {
	address      uint64
	name, length uint32
}

// ReadKernel reads the running kernel's symbols. Without the privilege to see them it knows none.
func ReadKernel() *Kernel {
	file, err := os.Open("/proc/kallsyms")
	if err != nil {
		return &Kernel{}
	}
	defer file.Close()
	return parseKallsyms(file)
}

func parseKallsyms(text io.Reader) *Kernel {
	const usualFunctions, usualName = 120_000, 24
	k := &Kernel{make([]kernelFunction, 0, usualFunctions), make([]byte, 0, usualFunctions*usualName)}
	for lines := bufio.NewScanner(text); lines.Scan(); {
		number, rest, _ := bytes.Cut(lines.Bytes(), []byte(" "))
		kind, rest, _ := bytes.Cut(rest, []byte(" "))
		name, _, _ := bytes.Cut(rest, []byte("\t"))
		// A __pfx_ symbol is the padding before a function.
		if len(kind) != 1 || !bytes.Contains([]byte("tTwW"), kind) || bytes.HasPrefix(name, []byte("__pfx_")) {
			continue
		}
		if address, err := strconv.ParseUint(string(number), 16, 64); err == nil && address != 0 {
			k.functions = append(k.functions, kernelFunction{address, uint32(len(k.names)), uint32(len(name))})
			k.names = append(k.names, name...)
		}
	}
	slices.SortStableFunc(k.functions, func(a, b kernelFunction) int { return cmp.Compare(a.address, b.address) })
	return k
}

// Method names the function at an address.
func (k *Kernel) Method(pc uint64) profile.Method {
	method := profile.Method{Name: "[kernel]", File: "kernel", Origin: profile.Kernel}
	f, ok := lastAtOrBefore(k.functions, pc, func(f kernelFunction) uint64 { return f.address })
	if ok && pc-f.address < maxKernelFunction {
		method.Name = string(k.names[f.name : f.name+f.length])
	}
	return method
}
