// Command lacking ends `make test` with a word on the tests that had no JDK to run on, which go test calls ok.
package main

import (
	"fmt"
	"strings"

	"jtop/internal/testing/testjvm"
)

func main() {
	if majors := testjvm.Lacking(); len(majors) > 0 {
		fmt.Printf("Not tested on JDK %s. Tests that need one of these were skipped; `go test -v` names them.\n"+
			"`make jdks` installs every JDK, and JTOP_JDKS narrows a run.\n", strings.Trim(fmt.Sprint(majors), "[]"))
	}
}
