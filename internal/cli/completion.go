package cli

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"jtop/internal/jvm/discover"
	"jtop/internal/profile"
	"jtop/internal/text"
	"jtop/sampler"
)

// declareCompletions tells shells the values of flags. Commands, flags and files they complete anyway.
func declareCompletions(root *cobra.Command) {
	cobra.CheckErr(root.RegisterFlagCompletionFunc("pid", completeJVMs))
	samplers := cobra.FixedCompletions([]string{string(sampler.BPF), string(sampler.Perf)}, cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(root.RegisterFlagCompletionFunc("sampler", samplers))
	events := cobra.FixedCompletions(profile.EventNames(), cobra.ShellCompDirectiveNoFileComp)
	for _, cmd := range root.Commands() {
		if cmd.Flag("event") != nil {
			cobra.CheckErr(cmd.RegisterFlagCompletionFunc("event", events))
		}
	}
}

// completeJVMs offers only ids: a name is chosen by the JVM's user, and should not land on root's command line.
func completeJVMs(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	jvms, err := discover.JVMs()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	var choices []cobra.Completion
	for _, jvm := range jvms {
		description := text.Clean(fmt.Sprintf("%s of %s", jvm.Name, jvm.User))
		choices = append(choices, cobra.CompletionWithDesc(strconv.Itoa(jvm.PID), description))
	}
	return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
