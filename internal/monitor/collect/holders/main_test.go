package holders_test

import (
	"testing"

	"jtop/internal/testing/leaks"
)

func TestMain(m *testing.M) { leaks.Main(m) }
