package child

import (
	"strings"
	"testing"
)

func TestACommandLineInOneWordIsNotEchoed(t *testing.T) {
	const key = "q1Zr8/Tt0vYxWn3Kk9LmPaSd7Fg5HjUe2BcXo4IyRwE="
	for name, shown := range map[string]string{
		"consul agent -encrypt=" + key:        `"consul ..."`,
		"/bin/consul\tagent -encrypt " + key:  `"/bin/consul\t..."`,
		`["consul","-encrypt","` + key + `"]`: `consul`,
		"CONSUL_HTTP_TOKEN=" + key:            `"CONSUL_HTTP_TOKEN=..."`,
		"-encrypt=" + key:                     `"-encrypt=..."`,
		key:                                   `"..."`,
		"consul " + strings.Repeat(key, 200):  `"consul ..."`,
	} {
		_, err := find([]string{name})
		if err == nil || strings.Contains(err.Error(), key[:8]) || !strings.Contains(err.Error(), shown) || exitCodeOf(err) != exitNotFound {
			t.Errorf("%.80q: got %v", name, err)
		}
	}
}
