// Jtop shows where a running JVM spends its time, what its threads do and how its heap behaves.
package main

import (
	"errors"
	"fmt"
	"os"

	"jtop/internal/cli"
	"jtop/internal/text"
)

func main() {
	err := cli.Run(os.Args[1:])
	if status, ok := errors.AsType[cli.ExitStatus](err); ok {
		os.Exit(int(status))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "jtop:", text.Clean(err.Error()))
		os.Exit(1)
	}
}
