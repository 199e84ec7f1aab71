// Package bench holds jtop's benchmarks. `make bench` runs each once; docs/benchmarks.md has the results.
package bench
