package testjvm

import (
	"strings"
	"testing"
)

// Every collector of note. Not every build of JDK 11 has Shenandoah.
var collectors = []struct {
	name           string
	oldest, newest int
	flags          string
}{
	{"Serial", 8, 99, "-XX:+UseSerialGC"},
	{"Parallel", 8, 99, "-XX:+UseParallelGC"},
	{"CMS", 8, 13, "-XX:+UseConcMarkSweepGC"},
	{"G1", 8, 99, "-XX:+UseG1GC"},
	{"ZGC", 11, 99, "-XX:+UnlockExperimentalVMOptions -XX:+UseZGC"},
	{"GenerationalZGC", 21, 22, "-XX:+UseZGC -XX:+ZGenerational"},
	{"SingleGenerationZGC", 23, 23, "-XX:+UseZGC -XX:-ZGenerational -XX:-PrintWarnings"},
	{"Shenandoah", 17, 99, "-XX:+UseShenandoahGC"},
	{"GenerationalShenandoah", 25, 99, "-XX:+UseShenandoahGC -XX:ShenandoahGCMode=generational"},
}

// Collector is a name with the flags that select it.
type Collector struct {
	Name  string
	Flags []string
}

// Collectors lists those that a JDK has.
func Collectors(jdk JDK) (found []Collector) {
	for _, collector := range collectors {
		if jdk.within(collector.oldest, collector.newest) {
			found = append(found, Collector{collector.name, strings.Fields(collector.flags)})
		}
	}
	return found
}

// EachCollector runs a parallel subtest for every collector of every JDK, with the flags that select it.
func EachCollector(t *testing.T, test func(t *testing.T, jdk JDK, flags []string)) {
	t.Helper()
	for _, jdk := range JDKs(t) {
		for _, collector := range Collectors(jdk) {
			t.Run(jdk.String()+"/"+collector.Name, func(t *testing.T) {
				t.Parallel()
				test(t, jdk, collector.Flags)
			})
		}
	}
}
