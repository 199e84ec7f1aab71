package secret

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMasksSecretsAndNothingElse(t *testing.T) {
	for text, want := range map[string]string{
		"-Ddb.password=two words -x":                          "-Ddb.password=****",
		"-Dkey=1":                                             "-Dkey=****",
		"-Djavax.net.ssl.keyStorePassword=x":                  "-Djavax.net.ssl.keyStorePassword=****",
		"-DstripeKey=x":                                       "-DstripeKey=****",
		"-Durl=postgres://me:p@ss/w@db/shop":                  "-Durl=postgres://me:****@db/shop",
		"-Durl=jdbc:oracle:thin:scott/tiger@db:1521":          "-Durl=jdbc:oracle:thin:scott/****@db:1521",
		"-Durl=jdbc:mysql://db/shop?user=me&password=x":       "-Durl=jdbc:mysql://db/shop?user=me&password=****",
		"-javaagent:apm.jar=env=prod,api_key=x":               "-javaagent:apm.jar=env=prod,api_key=****",
		`-Dconfig={"secret": "x"}`:                            `-Dconfig={"secret":****`,
		"-Dheader=Bearer abcdefghij":                          "-Dheader=****",
		"Shop -v --token two words --port 80":                 "Shop -v --token **** --port 80",
		"Shop -Dpw=x --db.pass=y":                             "Shop -Dpw=**** --db.pass=****",
		"-DDBPASS=x":                                          "-DDBPASS=****",
		"-Dcache=redis://x@host":                              "-Dcache=redis://****@host",
		"-Ddb=postgres://shop@srv:x@db":                       "-Ddb=postgres://shop@srv:****@db",
		"-Dalerts=https://hooks.example.com/services/T1/B2/x": "-Dalerts=https://hooks.example.com/****",
		"-Dalerts=https://example.com/api/webhooks/1/x":       "-Dalerts=https://example.com/api/webhooks/****",
		"-Dotel.exporter.otlp.headers=x-team=x":               "-Dotel.exporter.otlp.headers=****",
		"Shop -u bob -p x -v":                                 "Shop -u bob -p **** -v",
		"curl -u bob:x a":                                     "curl -u bob:**** a",
		`{\"password\":\"x\"}`:                                `{\"password\":****`,
		`{'token': 'x'}`:                                      `{'token':****`,
		"<user>bob</user><wsse:Password>x</wsse:Password>":    "<user>bob</user><wsse:Password>****",
		`<property name="password" value="x"/>`:               `<property name="password" value=****`,
		`<entry key="db.secret">x</entry>`:                    `<entry key="db.secret">****`,
		`{"name": "password", "value": "x"}`:                  `{"name": "password", "value":****`,
		`<property name="size" value="3"/>`:                   "",
		"Shop -p 8080":                                        "",
		"-Djavax.net.ssl.keyStore=/etc/keys.jks":              "",
		"-Dcom.sun.management.jmxremote.authenticate=1":       "",
		"-Dauth.enabled=true":                                 "",
		"-Durl=https://example.com:8443/a?b=c":                "",
		"-XX:MaxRAMPercentage=75":                             "",
		"Monkey --bypass 3 --author me":                       "",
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

func TestAThreadsNameLosesOnlyItsSecrets(t *testing.T) {
	for name, want := range map[string]string{
		"OkHttp https://shop:x@api.example/v1?access_token=x":       "OkHttp https://api.example/v1",
		"pool amqp://shop:a?b/c@mq:5672/ reader":                    "pool amqp://mq:5672/ reader",
		"qtp1-17 GET /cart;jsessionid=x":                            "qtp1-17 GET /cart",
		"qtp1-17 GET /login?who=me&q=x":                             "qtp1-17 GET /login",
		"amqp://me:hunt":                                            "amqp://",
		"sync user=bob,token=x 3":                                   "sync user=bob,token=**** 3",
		"job password: x":                                           "job password: ****",
		"call Bearer abcdefghij":                                    "call ****",
		"OkHttp https://api.example:8443":                           "",
		"auth-service:8080-exec-1":                                  "",
		"token-refresher-1":                                         "",
		"RMI TCP Connection(2)-10.0.0.1":                            "",
		"cluster-ClusterId{value='6', description='null'}-db:27017": "",
	} {
		if want == "" {
			want = name
		}
		if got := Name(name); got != want || Name(got) != got {
			t.Errorf("%s\n got %s, and then %s\nwant %s", name, got, Name(got), want)
		}
	}
}

func TestOnlyHarmlessValuesAreShared(t *testing.T) {
	for argument, want := range map[string]string{
		"-Dinnocent=x":                   "-Dinnocent=****",
		"-Dinnocent=123456":              "-Dinnocent=****",
		"-javaagent:/opt/apm.jar=x":      "-javaagent:/opt/apm.jar=****",
		"-XX:OnError=report x":           "-XX:OnError=****",
		"-unknown":                       "****",
		"-Djava.class.path=http://x@a/b": "-Djava.class.path=http://a/b",
		"-Dsun.java.command=Shop -px --mode=x a b --port 80 -v": "-Dsun.java.command=Shop **** --mode=**** **** --port **** -v",
		"-Dcache.enabled=true":            "",
		"-Duser.timezone=UTC":             "",
		"-Xmx2g":                          "",
		"-XX:+UseZGC":                     "",
		"-XX:MaxRAMPercentage=75.0":       "",
		"-XX:HeapDumpPath=/var/dumps":     "",
		"-agentpath:/opt/a.so":            "",
		"--add-opens=java.base/java.io=A": "",
	} {
		if want == "" {
			want = argument
		}
		if got := sharedArgument(argument); got != want || sharedArgument(got) != got {
			t.Errorf("%s\n got %s, and then %s\nwant %s", argument, got, sharedArgument(got), want)
		}
	}
}
