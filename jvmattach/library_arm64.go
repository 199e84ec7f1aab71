package jvmattach

import _ "embed"

//go:embed agent/jtop-agent-arm64.so
var library []byte
