package serverrpc

import (
	"context"
	"errors"
)

// Forward has a server pass a call on to another datacenter, and says why no
// answer came from there. An error is Ask's, and about the server itself.
func Forward(ctx context.Context, r Request, datacenter string) (failure string, err error) {
	line, err := Dial(ctx, r)
	if err != nil {
		return "", err
	}
	defer line.Close()
	_, err = call[string](ctx, line, "Status.Leader", query{Datacenter: datacenter})
	switch {
	case errors.Is(err, ErrTimeout):
		return "the call gets no answer in time", nil
	case errors.Is(err, ErrDeclined):
		return err.Error(), nil
	}
	return "", err
}
