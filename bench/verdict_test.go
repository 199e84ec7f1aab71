package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"jtop/internal/analysis/verdict"
	"jtop/internal/testing/testjvm"
)

// askWhy runs `jtop why -d 10s`. If JTOP_INCIDENTS names a folder, it keeps the snapshot there.
func askWhy(b *testing.B, jvm *testjvm.JVM) (found verdict.Verdict) {
	why := exec.Command(testjvm.Jtop(b), "why", "-p", strconv.Itoa(jvm.PID), "-d", "10s", "--json")
	if folder := os.Getenv("JTOP_INCIDENTS"); folder != "" {
		_, name, _ := strings.Cut(b.Name(), "/")
		why.Args = append(why.Args, "-o", filepath.Join(folder, strings.ReplaceAll(name, "/", "_")+".jtop"))
	}
	output, err := why.Output()
	check(b, err)
	check(b, json.Unmarshal(output, &found))
	return found
}

func onVerdictJDKs(b *testing.B, name string, run func(*testing.B, testjvm.JDK)) {
	testjvm.Jtop(b)
	for _, jdk := range testjvm.JDKs(b) {
		if jdk.Major == 17 || jdk.Major == 21 {
			b.Run(fmt.Sprintf("%s/%v", name, jdk), func(b *testing.B) {
				for b.Loop() {
					run(b, jdk)
				}
			})
		}
	}
}

func reportWhether(b *testing.B, unit string, holds bool, found verdict.Verdict) {
	if holds {
		b.ReportMetric(1, unit)
		return
	}
	b.ReportMetric(0, unit)
	var text strings.Builder
	found.WriteText(&text)
	b.Logf("not %s:\n%s", unit, &text)
}

// BenchmarkIncidents reports for each staged incident whether the first finding is a warning or worse of the right
// rule, and whether its site is the guilty line.
func BenchmarkIncidents(b *testing.B) {
	for _, incident := range testjvm.Incidents {
		onVerdictJDKs(b, incident.Rule+"/"+incident.String(), func(b *testing.B, jdk testjvm.JDK) {
			jvm, _ := incident.Stage(b, jdk)
			found := askWhy(b, jvm)
			worst := found.Worst()
			reportWhether(b, "right-rule", worst != nil && worst.Rule == incident.Rule, found)
			reportWhether(b, "right-line", worst != nil && incident.IsGuilty(b, worst.Site), verdict.Verdict{Findings: found.Findings[:min(len(found.Findings), 1)]})
		})
	}
}

// BenchmarkSoundPrograms reports for programs that have nothing wrong whether jtop raises no warning.
func BenchmarkSoundPrograms(b *testing.B) {
	programs := append([]testjvm.RealProgram{{Name: "quiet", Start: func(t testing.TB, jdk testjvm.JDK, _ ...string) *testjvm.JVM {
		return testjvm.Start(t, jdk, testjvm.Program{Main: "Quiet"})
	}}}, testjvm.RealPrograms...)
	for _, service := range testjvm.SoundServices {
		programs = append(programs, testjvm.RealProgram{Name: service.String(), Start: func(t testing.TB, jdk testjvm.JDK, _ ...string) *testjvm.JVM {
			jvm, _ := service.Stage(t, jdk)
			return jvm
		}})
	}
	for _, program := range programs {
		onVerdictJDKs(b, "sound/"+program.Name, func(b *testing.B, jdk testjvm.JDK) {
			found := askWhy(b, program.Start(b, jdk))
			reportWhether(b, "quiet", found.Worst() == nil, found)
		})
	}
}
