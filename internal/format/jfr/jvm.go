package jfr

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"jtop/internal/profile"
	"jtop/internal/secret"
)

const maxSettings = 2000

func (r *reader) report() *profile.JVMReport {
	if r.JVMReport == nil {
		r.JVMReport = &profile.JVMReport{}
	}
	return r.JVMReport
}

// The JDK writes "… JRE (21.0.10+7), built on …", and async-profiler only "21.0.10+7".
var jdkVersion = regexp.MustCompile(`(?:^|JRE (?:\(\D.*?\) )?\()(\d[\d._]*)`)

func (r *reader) readJVM(event value) {
	report, version := r.report(), event.get("jvmVersion").text()
	if report.Version != "" {
		return // each chunk repeats it
	}
	report.Version, report.Command = version, secret.Text(event.get("javaArguments").text())
	report.Arguments = nil
	// The file has lost the quotes, so a value goes on up to the next option.
	for argument := range strings.SplitSeq(" "+event.get("jvmArguments").longText(16*maxNameBytes), " -") {
		if strings.TrimSpace(argument) != "" {
			report.Arguments = append(report.Arguments, secret.Argument("-"+argument))
		}
	}
	main, _, _ := strings.Cut(report.Command, " ")
	if strings.HasSuffix(main, ".jar") {
		main = path.Base(main)
	}
	r.Target.Name, r.Target.PID = main, int(max(int32(event.get("pid").int()), 0))
	if found := jdkVersion.FindStringSubmatch(version); found != nil {
		r.Target.JDK = found[1]
	}
	if started := time.UnixMilli(event.get("jvmStartTime").amount()); started.Unix() > 0 && started.Before(r.origin.Add(time.Hour)) {
		r.Target.Started = started
	}
}

var collectors = []string{"G1", "Shenandoah", "Parallel", "Serial", "Epsilon", "Z"}

func (r *reader) readCollector(event value) {
	name := event.get("oldCollector").text()
	if i := slices.IndexFunc(collectors, func(known string) bool { return strings.HasPrefix(name, known) }); i >= 0 {
		name = strings.Replace(collectors[i], "Z", "ZGC", 1)
	}
	r.Target.Collector = name
}

func (r *reader) readProcessors(event value) {
	r.jvm.processors = min(event.get("hwThreads").amount(), 1<<16)
}

func (r *reader) readHeapLimit(event value) { r.jvm.maxHeap = event.get("maxSize").amount() }

func (r *reader) readContainer(event value) {
	if quota, period := event.get("cpuQuota").amount(), event.get("cpuSlicePeriod").amount(); quota > 0 && period > 0 {
		r.jvm.quota.Cores = float64(quota) / float64(period)
	}
}

func (r *reader) readProperty(event value) {
	r.addSetting(&r.report().Properties, profile.Setting{Name: event.get("key").text(), Value: event.get("value").text()})
}

func (r *reader) readFlag(event value) {
	flag, held := profile.Setting{Name: event.get("name").text(), Origin: strings.ToLower(event.get("origin").text())}, event.get("value")
	if flag.Origin == "default" || !held.present() {
		return
	}
	switch held.class.kind {
	case oneByte:
		flag.Value = strconv.FormatBool(held.int() != 0)
	case integer:
		flag.Value = strconv.FormatInt(held.int(), 10)
	default:
		flag.Value = held.text()
	}
	r.addSetting(&r.report().Flags, flag)
}

// addSetting keeps the first value of a name, and the list in order.
func (r *reader) addSetting(list *[]profile.Setting, setting profile.Setting) {
	i, known := slices.BinarySearchFunc(*list, setting.Name, func(s profile.Setting, name string) int { return cmp.Compare(s.Name, name) })
	if !known && len(*list) < maxSettings {
		setting.Value = secret.Value(setting.Name, setting.Value)
		*list = slices.Insert(*list, i, setting)
	}
}
