// Package bpf holds the sampler's BPF program, compiled, with its generated Go bindings. It is for package
// sampler alone, and its names may change.
package bpf

//go:generate go tool bpf2go -cc clang-14 -strip llvm-strip-14 -target bpfel -tags linux -type record -type header -type kind -type flag Sampler sampler.c -- -Wall -Wextra -Werror -I/usr/include/x86_64-linux-gnu
