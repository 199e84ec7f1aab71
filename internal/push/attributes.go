package push

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"strings"

	"jtop/internal/monitor"
	"jtop/internal/push/otlp"
)

// maxProcBytes bounds what is read of a process's environment.
const maxProcBytes = 1 << 20

var (
	containerID = regexp.MustCompile(`(?m)[/-]([0-9a-f]{64})(\.scope)?(/container)?$`)
	podUID      = regexp.MustCompile(`pod([0-9a-f]{8}([-_][0-9a-f]{4}){3}[-_][0-9a-f]{12})`)
)

// hostAttributes are those that every JVM gets.
func hostAttributes() (otlp.Attributes, error) {
	name, _ := os.Hostname()
	attributes := otlp.Attributes{"host.name": name}
	given, err := otlp.ParsePairs("OTEL_RESOURCE_ATTRIBUTES", os.Getenv("OTEL_RESOURCE_ATTRIBUTES"))
	for key, value := range given {
		attributes[key] = value
	}
	return attributes, err
}

func ownServiceName() string { return os.Getenv("OTEL_SERVICE_NAME") }

// describe names a JVM as its own instrumentation would, so that its profiles join its traces. What the operator has
// set for jtop comes first.
func describe(m *monitor.Monitor, host otlp.Attributes, service string) otlp.Attributes {
	read := func(name string) string {
		file, err := os.Open(m.Process.Path(name))
		if err != nil {
			return ""
		}
		defer file.Close()
		content, _ := io.ReadAll(io.LimitReader(file, maxProcBytes))
		return string(content)
	}
	target := m.Recording().Target
	attributes := identify(m.VM.Arguments(), strings.Split(read("environ"), "\x00"), read("cgroup"))
	attributes["service.name"] = cmp.Or(attributes["service.name"].(string), target.Name)
	attributes["process.pid"], attributes["process.runtime.version"] = target.PID, target.JDK
	maps.Copy(attributes, host)
	if service != "" {
		attributes["service.name"] = service
	}
	return attributes
}

func identify(arguments, environment []string, cgroups string) otlp.Attributes {
	value := func(list []string, name string) (last string) {
		for _, setting := range list {
			if given, is := strings.CutPrefix(setting, name+"="); is {
				last = given
			}
		}
		return last
	}
	serviceIn := func(list string) string {
		pairs, _ := otlp.ParsePairs("", list) // the specification has a malformed list ignored
		return pairs["service.name"]
	}
	attributes := otlp.Attributes{"service.name": bounded(cmp.Or(
		value(arguments, "-Dotel.service.name"), value(environment, "OTEL_SERVICE_NAME"),
		serviceIn(value(arguments, "-Dotel.resource.attributes")), serviceIn(value(environment, "OTEL_RESOURCE_ATTRIBUTES")),
		value(arguments, "-Dspring.application.name"), value(environment, "SPRING_APPLICATION_NAME"),
	))}
	if match := containerID.FindStringSubmatch(cgroups); match != nil {
		attributes["container.id"] = match[1]
	}
	if match := podUID.FindStringSubmatch(cgroups); match != nil {
		attributes["k8s.pod.uid"], attributes["k8s.pod.name"] = strings.ReplaceAll(match[1], "_", "-"), bounded(value(environment, "HOSTNAME"))
	}
	return attributes
}

func bounded(value string) string { return fmt.Sprintf("%.200s", value) }
