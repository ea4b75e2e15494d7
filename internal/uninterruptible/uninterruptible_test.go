package uninterruptible

import "testing"

func TestAPanicReachesTheCaller(t *testing.T) {
	defer func() {
		if cause := recover(); cause != "oops" {
			t.Errorf("recovered %v", cause)
		}
	}()
	_, _ = Do(t.Context(), "key", func() (int, error) { panic("oops") })
}
