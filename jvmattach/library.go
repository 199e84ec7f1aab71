//go:build !arm64

package jvmattach

import _ "embed"

//go:embed agent/jtop-agent-amd64.so
var library []byte
