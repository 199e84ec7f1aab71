package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"jtop/internal/analysis/inspect"
	"jtop/internal/format/foreign"
	"jtop/internal/jvm/hotspot"
	"jtop/internal/monitor"
	"jtop/internal/text"
)

func inspectCommand(target *targetFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect (-p PID | CORE) CLASS.FIELD[.FIELD...]",
		Short: "Print a static field of a running JVM or a core file, and what it leads to",
		Long: `Print a static field and what it leads to: fields, strings, arrays and the JDK's collections.
jtop reads them from outside, so this runs no code in the JVM and works on one that is hung.
A class alone lists its static fields. What looks secret is masked.`,
		Example: `  sudo jtop inspect -p 4242 com.acme.Config.INSTANCE.pool
  sudo jtop inspect -p 4242 'Cache.entries[order-17].lines[0]' --json`,
	}
	var limits inspect.Limits
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.Flags().IntVar(&limits.Depth, "depth", 3, "levels to show below the object")
	cmd.Flags().IntVar(&limits.Width, "limit", 20, "elements to show of each array or collection")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) != 1 && (len(args) != 2 || target.process != ""), len(args) == 1 && foreign.IsCore(args[0]):
			return errors.New("inspect takes one path: `jtop inspect -p PID com.acme.Config.INSTANCE`, or `jtop inspect CORE com.acme.Config`")
		case limits.Depth < 1 || limits.Depth > inspect.MaxDepth:
			return fmt.Errorf("--depth %d is out of range: use 1 to %d", limits.Depth, inspect.MaxDepth)
		case limits.Width < 1 || limits.Width > inspect.MaxWidth:
			return fmt.Errorf("--limit %d is out of range: use 1 to %d", limits.Width, inspect.MaxWidth)
		}
		node, err := inspectStatic(cmd, target, args, limits)
		if err != nil {
			return err
		}
		if *asJSON {
			return printIndented(cmd.OutOrStdout(), node.Document())
		}
		return node.WriteText(cmd.OutOrStdout(), args[len(args)-1])
	}
	return cmd
}

func inspectStatic(cmd *cobra.Command, target *targetFlags, args []string, limits inspect.Limits) (*inspect.Node, error) {
	if len(args) == 2 {
		return inspectCore(cmd, args[0], args[1], limits)
	}
	m, err := target.open(monitor.NeverAttach)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	return inspectIn(cmd, m.VM, args[0], limits)
}

func inspectIn(cmd *cobra.Command, vm *hotspot.VM, path string, limits inspect.Limits) (*inspect.Node, error) {
	source, note, err := vm.StaticSource(path)
	if err != nil {
		return nil, err
	}
	if note != "" {
		notef(cmd, "%s", note)
	}
	node, err := source(nil, limits)
	if err == nil && node.Warning != "" {
		notef(cmd, "%s", node.Warning)
	}
	return node, err
}

func printIndented(to io.Writer, document any) error {
	encoder := text.NewJSONEncoder(to)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}
