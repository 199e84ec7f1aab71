// Package sockets holds the BPF program that notes reads and writes of sockets, compiled, with its generated Go
// bindings. It is for package sampler alone, and its names may change.
package sockets

//go:generate go tool bpf2go -cc clang-14 -strip llvm-strip-14 -target bpfel -tags linux -type event -type event_kind Program sockets.c -- -Wall -Wextra -Werror -I/usr/include/x86_64-linux-gnu
