package death

import (
	"archive/zip"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
)

func TestLinesComeFromAJarThatIsOlderThanTheJVM(t *testing.T) {
	class, err := os.ReadFile(testjvm.Classes(t, testjvm.Newest(t), "Mortal") + "/Mortal.class")
	folder, folderErr := os.Open(t.TempDir())
	file, fileErr := os.Create(folder.Name() + "/app.jar")
	jar := zip.NewWriter(file)
	entry, _ := jar.Create("BOOT-INF/classes/Mortal.class")
	_, _ = entry.Write(class)
	if err := errors.Join(err, folderErr, fileErr, jar.Close(), file.Close()); err != nil {
		t.Fatal(err)
	}
	defer folder.Close()

	frame := profile.CrashFrame{Call: profile.Call{Method: profile.Method{Name: "Mortal.fill", Descriptor: "()V"}}}
	for age, placed := range map[time.Duration]bool{-time.Hour: true, time.Hour: false} {
		crash, recording := &profile.Crash{Frames: []profile.CrashFrame{frame}}, &profile.Recording{}
		recording.Target.Started = time.Now().Add(-age)
		recording.JVMReport = &profile.JVMReport{Properties: []profile.Setting{{Name: "java.class.path", Value: "none:app.jar"}}}
		(&files{working: folder}).addLines(crash, recording, "")
		if got := crash.Frames[0]; (got.Line > 0 && got.File == "Mortal.java") != placed {
			t.Errorf("a JVM of age %v gives %+v", age, got)
		}
	}

	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		damaged := slices.Clone(class[:1+random.IntN(len(class))])
		damaged[random.IntN(len(damaged))] = byte(random.Uint32())
		placeIn(damaged, &frame)
	}
}
