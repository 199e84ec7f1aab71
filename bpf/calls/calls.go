// Package calls holds the BPF program that samples calls of functions, compiled, with its generated Go bindings.
// It is for package sampler alone, and its names may change.
package calls

//go:generate go tool bpf2go -cc clang-14 -strip llvm-strip-14 -target bpfel -tags linux -type role -type account_name Program calls.c -- -Wall -Wextra -Werror -I/usr/include/x86_64-linux-gnu
