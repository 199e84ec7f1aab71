package bench

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"jtop/internal/testing/testjvm"
)

type comparison struct {
	RequestsAfter float64 `json:"requests_after"`
	All           struct{ After float64 }
	Changes       []struct {
		Name        string
		Significant bool
	}
}

func compareFiles(b *testing.B, before, after string) (c comparison) {
	output, err := exec.Command(testjvm.Jtop(b), "diff", before, after, "--json").Output()
	check(b, err)
	check(b, json.Unmarshal(output, &c))
	return c
}

// BenchmarkDiff records Tomcat under wrk in turns, as it is and with 5% more CPU in one method. It counts the pairs of
// equal turns that differ significantly, and the pairs of unequal ones in which that method comes first.
func BenchmarkDiff(b *testing.B) {
	const turns, length = 11, "30s"
	jvm := testjvm.Start(b, peerJDK(b), testjvm.Program{Main: "Releases", ClassPath: testjvm.Tomcat(b)})
	url, folder := "http://127.0.0.1:"+jvm.Ask("0")+"/orders", b.TempDir()
	load := exec.Command("wrk", "--threads", "1", "--connections", "4", "--duration", "1h", url)
	check(b, load.Start())
	defer func() { _, _ = load.Process.Kill(), load.Wait() }()
	record := func(name, length string, extraNanos float64) string {
		jvm.Ask(fmt.Sprint(int64(extraNanos)))
		file := filepath.Join(folder, name+".jtop")
		check(b, exec.Command(testjvm.Jtop(b), "record", "-p", strconv.Itoa(jvm.PID), "-d", length, "-o", file).Run())
		return file
	}
	record("warm-up", "25s", 1000)
	probe := record("probe", "5s", 0)
	usual := compareFiles(b, probe, probe)
	var same, slower []string
	for turn := range turns {
		same = append(same, record(fmt.Sprint("same", turn), length, 0))
		slower = append(slower, record(fmt.Sprint("slower", turn), length, 0.05*usual.All.After/usual.RequestsAfter))
	}
	var alarms, first, significant float64
	for turn := range turns - 1 {
		for _, files := range [][]string{same, slower} {
			if top := compareFiles(b, files[turn], files[turn+1]).Changes[0]; top.Significant {
				b.Logf("%s differs in %s", files[turn+1], top.Name)
				alarms++
			}
		}
		if top := compareFiles(b, same[turn], slower[turn]).Changes[0]; top.Name == "Releases.price" {
			first++
			if top.Significant {
				significant++
			}
		}
	}
	b.ReportMetric(alarms, "alarms/20")
	b.ReportMetric(first, "first/10")
	b.ReportMetric(significant, "significant/10")
	b.ReportMetric(0, "ns/op")
}
