package secret

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMasksSecretsAndNothingElse(t *testing.T) {
	for text, want := range map[string]string{
		"-Ddb.password=two words -x":                    "-Ddb.password=****",
		"-Dkey=1":                                       "-Dkey=****",
		"-Djavax.net.ssl.keyStorePassword=x":            "-Djavax.net.ssl.keyStorePassword=****",
		"-DstripeKey=x":                                 "-DstripeKey=****",
		"-Durl=postgres://me:p@ss/w@db/shop":            "-Durl=postgres://me:****@db/shop",
		"-Durl=jdbc:oracle:thin:scott/tiger@db:1521":    "-Durl=jdbc:oracle:thin:scott/****@db:1521",
		"-Durl=jdbc:mysql://db/shop?user=me&password=x": "-Durl=jdbc:mysql://db/shop?user=me&password=****",
		"-javaagent:apm.jar=env=prod,api_key=x":         "-javaagent:apm.jar=env=prod,api_key=****",
		`-Dconfig={"secret": "x"}`:                      `-Dconfig={"secret":****`,
		"-Dheader=Bearer abcdefghij":                    "-Dheader=****",
		"Shop -v --token two words --port 80":           "Shop -v --token **** --port 80",
		"Shop -Dpw=x --db.pass=y":                       "Shop -Dpw=**** --db.pass=****",
		"-Djavax.net.ssl.keyStore=/etc/keys.jks":        "",
		"-Dcom.sun.management.jmxremote.authenticate=1": "",
		"-Dauth.enabled=true":                           "",
		"-Durl=https://example.com:8443/a?b=c":          "",
		"-XX:MaxRAMPercentage=75":                       "",
		"Monkey --bypass 3 --author me":                 "",
	} {
		if want == "" {
			want = text
		}
		if got := Argument(text); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestASecretIsMaskedWhateverSurroundsIt(t *testing.T) {
	around := rapid.StringOf(rapid.RuneFrom([]rune(`ab-=:" &;,.D`)))
	rapid.Check(t, func(t *rapid.T) {
		form := rapid.SampledFrom([]string{" --password ", " -Dapi.key=", "&token=", " redis://:"}).Draw(t, "form")
		text := around.Draw(t, "before") + form + "hunter2@" + around.Draw(t, "after")
		if masked := Text(text); strings.Contains(masked, "hunter2") {
			t.Fatalf("%q gives %q", text, masked)
		}
	})
}
