package incidents

import (
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestMain(m *testing.M) { consultest.MainInOwnNetwork(m) }
