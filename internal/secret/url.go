package secret

import (
	"regexp"
	"strings"
)

// AnyID stands for a step of a path that names one thing of many.
const AnyID = "{id}"

// word is a step that a programmer chose. Anything with digits or of a token's length may be a value.
var word = regexp.MustCompile(`^(v\d{1,2}|oauth2|[a-z_.-]{0,32}|([A-Z]?[a-z]{2,}[_.-]?){1,5})$`)

// Path returns the shape of a request's target: /orders/{id} for http://user@host/orders/41;session=x?token=y.
func Path(target string) string {
	const mostSteps = 8
	if _, rest, isAbsolute := strings.Cut(target, "://"); isAbsolute && !strings.HasPrefix(target, "/") {
		_, target, _ = strings.Cut(rest[strings.LastIndexByte(rest, '@')+1:], "/")
	}
	if end := strings.IndexAny(target, "?;#"); end >= 0 {
		target = target[:end]
	}
	steps := strings.SplitN(strings.TrimPrefix(target, "/"), "/", mostSteps+1)
	for i, step := range steps {
		if len(step) > 32 || !word.MatchString(step) {
			steps[i] = AnyID
		}
	}
	return "/" + strings.Join(steps, "/")
}
