package cli

import (
	"strconv"

	"github.com/spf13/cobra"
)

func listCommand() *cobra.Command { return &cobra.Command{Use: "list"} }

func resolvePID(process string) (int, error) { return strconv.Atoi(process) }
