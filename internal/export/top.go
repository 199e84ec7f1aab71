package export

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"jtop/internal/profile"
)

// WriteMethods lists at most so many methods, the most self weight first.
func WriteMethods(w io.Writer, r *profile.Recording, query profile.Query, count int) error {
	out := bufio.NewWriter(w)
	writeTotal(out, r, query)
	methods, total := r.TopMethods(query)
	methods = slices.DeleteFunc(methods, func(method profile.MethodCost) bool { return method.Self == 0 })
	writeMethods(out, methods[:min(len(methods), count)], total, query.Event.Unit())
	return out.Flush()
}

// WriteStacks lists at most so many stacks, the heaviest first.
func WriteStacks(w io.Writer, r *profile.Recording, query profile.Query, count int) error {
	out := bufio.NewWriter(w)
	writeTotal(out, r, query)
	paths := collectPaths(r, Options{Query: query})
	writeHeaviestStacks(out, paths, paths.total(), count)
	return out.Flush()
}

func writeTotal(out *bufio.Writer, r *profile.Recording, query profile.Query) {
	fmt.Fprintf(out, "%v: %s\n", query.Event, strings.Join(describe(r, query), "  "))
}
