package text

import "testing"

func TestTypeName(t *testing.T) {
	for class, want := range map[string]string{
		"java/util/List": "java.util.List", "[[I": "int[][]", "[Ljava/lang/String;": "java.lang.String[]",
		"I": "I", "[LI;": "I[]", "List": "List", "a/B$$Lambda.0x0001": "a.B$$Lambda", "[": "[]",
	} {
		if got := TypeName(class); got != want {
			t.Errorf("%s: got %s, want %s", class, got, want)
		}
	}
}
