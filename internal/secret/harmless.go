package secret

import (
	"regexp"
	"slices"
	"strings"
)

// A list of what looks secret always misses some. So these say what may be saved or sent, and all else is masked.
var (
	harmlessProperty = regexp.MustCompile(`^(?:` + strings.Join([]string{
		`java\.(?:version|vendor|vm|runtime|specification|class|home|io\.tmpdir|library\.path|awt|ext\.dirs|endorsed\.dirs)`,
		`java\.(?:util\.(?:logging|concurrent)|security\.egd|locale|protocol\.handler)`,
		`jdk\.(?:debug|module|virtualThreadScheduler|tracePinnedThreads|nio\.maxCachedBufferSize)`,
		`sun\.(?:arch|boot|cpu|io|jnu|os|java\.launcher|management\.compiler|net\.inetaddr|rmi\.dgc)`,
		`os|file|line|path|(?:native|stdin|stdout|stderr)\.encoding|user\.(?:dir|home|name|language|country|timezone)`,
		`catalina\.(?:base|home)|io\.netty|spring\.(?:application\.name|profiles)|otel\.service\.name|server\.port`,
	}, "|") + `)(?:\.|$)`)
	// The JVM's flags are a closed set. Few of them take any text, such as OnError.
	harmlessFlag   = regexp.MustCompile(`(?:Path|File|Mode|Heuristics|Tracking|Cache|CompileCommand|CompileOnly)$`)
	quantity       = regexp.MustCompile(`^-?[\d.]+(?:e[-+]?\d+)?[kKmMgGtT]?$`)
	harmlessOption = regexp.MustCompile(`^-(?:XX:[-+]\w+$|X(?:m[sxn]|ss|log|share|int|comp|mixed|batch|rs|verify|noclassgc|bootclasspath|check|debug)` +
		`|(?:verbose|[ed]s?a|server|client)(?::|$)|-(?:add|enable|limit|patch|illegal|sun-misc)-[a-z-]+(?:=|$)|-module-path=)`)
	// The name of an option with one dash cannot be told from a value that is joined to it, as in -psecret.
	optionName = regexp.MustCompile(`^(?:--[A-Za-z][\w.-]*|-[A-Za-z])$|^(?:--[A-Za-z][\w.-]*|-D[\w.-]+|-(?:javaagent|agentlib|agentpath):[^=]*)=`)
)

func keepIf(harmless bool, value string) string {
	if harmless || value == "" || value == "true" || value == "false" {
		return Name(value)
	}
	return Mask
}

func sharedProperty(name, value string) string {
	if name == "sun.java.command" {
		return sharedCommand(value)
	}
	return keepIf(harmlessProperty.MatchString(name) && !IsName(name), value)
}

func sharedFlag(name, value string) string {
	return keepIf(harmlessFlag.MatchString(name) || quantity.MatchString(value), value)
}

// sharedArgument is for one of the JVM's options.
func sharedArgument(argument string) string {
	name, value, hasValue := strings.Cut(argument, "=")
	isAgent := strings.HasPrefix(name, "-javaagent:") || strings.HasPrefix(name, "-agent")
	switch {
	case hasValue && strings.HasPrefix(name, "-D"):
		return name + "=" + sharedProperty(name[len("-D"):], value)
	case hasValue && strings.HasPrefix(name, "-XX:"):
		return name + "=" + sharedFlag(name, value)
	case harmlessOption.MatchString(argument), !hasValue && (isAgent || strings.HasPrefix(name, "-D")):
		return argument
	}
	return nameOfOption(argument)
}

// sharedCommand keeps the main class or jar, and the names of options.
func sharedCommand(command string) string {
	words := strings.Fields(command)
	for i := 1; i < len(words); i++ {
		words[i] = nameOfOption(words[i])
	}
	return strings.Join(slices.CompactFunc(words, func(a, b string) bool { return a == Mask && b == Mask }), " ")
}

func nameOfOption(word string) string {
	name := optionName.FindString(word)
	if name == word {
		return word
	}
	return name + Mask
}
