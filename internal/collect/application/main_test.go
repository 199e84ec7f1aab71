package application_test

import (
	"testing"

	"jtop/internal/leaks"
)

func TestMain(m *testing.M) { leaks.Main(m) }
