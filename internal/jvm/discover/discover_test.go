package discover

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
)

func TestFindsAJVMThatLeavesNoTrace(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		flags := []string{"-Xmx64m", "-XX:-UsePerfData", "-XX:+DisableAttachMechanism"}
		pid := testjvm.Start(t, jdk, testjvm.Program{Main: "States", Flags: flags, Args: []string{"3"}}).PID
		testjvm.Eventually(t, func() error {
			jvms, err := JVMs()
			i := slices.IndexFunc(jvms, func(jvm profile.RunningJVM) bool { return jvm.PID == pid })
			if err != nil || i < 0 {
				t.Fatalf("%d is not among %v: %v", pid, jvms, err)
			}
			jvm := jvms[i]
			if jvm.Name != "States" || jvm.Command != "States 3" || jvm.User == "" || jvm.JDK == "" ||
				jvm.HeapMax < 48<<20 || jvm.HeapMax > 64<<20 || jvm.HeapUsed > jvm.HeapMax || jvm.CPU == 0 {
				return fmt.Errorf("got %+v", jvm)
			}
			return nil
		})
	})
}

func TestChoose(t *testing.T) {
	jvms := []profile.RunningJVM{{PID: 1, Name: "com.acme.Shop"}, {PID: 2, Name: "orders-1.2.jar"}, {PID: 3, Name: "a.Main"}, {PID: 4, Name: "b.Main"}}
	for word, want := range map[string]int{
		"com.acme.Shop": 1, "shop": 1, "orders-1.2.jar": 2, "orders-1.2": 2, "target/orders-1.2.jar": 2, "b.Main": 4,
	} {
		if pid, err := choose(jvms, word); pid != want {
			t.Errorf("%s is %d, want %d: %v", word, pid, want, err)
		}
	}
	for word, want := range map[string]string{"Main": "3 (a.Main", "Sho": "no JVM", "jar": "no JVM"} {
		if _, err := choose(jvms, word); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", word, err, want)
		}
	}
}

func TestMainArguments(t *testing.T) {
	for line, want := range map[string]string{
		"java -Xmx1g -cp lib @flags com.acme.Shop -v": "com.acme.Shop -v",
		"java --add-opens a/b=c -jar /srv/shop.jar":   "/srv/shop.jar",
		"java -cp": "",
	} {
		if got := strings.Join(mainArguments(strings.Fields(line)), " "); got != want {
			t.Errorf("%s gives %q", line, got)
		}
	}
}
