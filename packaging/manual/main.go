// Manual writes a man page for each of jtop's commands into the folder that its argument names.
package main

import (
	"log"
	"os"

	"github.com/spf13/cobra/doc"

	"jtop/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manual FOLDER")
	}
	root := cli.NewRoot()
	root.DisableAutoGenTag = true
	root.InitDefaultVersionFlag()
	header := &doc.GenManHeader{Source: "jtop " + root.Version, Manual: "jtop manual"}
	if err := doc.GenManTree(root, header, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
