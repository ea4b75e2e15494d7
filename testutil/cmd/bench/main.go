// Bench measures consul-join beside Consul's own tools, against real agents on
// loopback, and prints Markdown: the figures, the goals, and each row's method.
//
//	bench [-only ROW,...] [-baseline PATH] [FLAG...] PATH-OF-CONSUL-JOIN
//
// It needs Linux, GNU time for peak memory, and root for the twins. A missed goal
// is a result, not an error: it exits 1 only if something could not be measured.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/consul-join/consul-join/testutil/consultest"
)

// row is one experiment.
type row struct {
	name    string
	method  string
	measure func(*lab) (result, error)
	// waits is true of a row that is mostly sleep, and so can share the machine.
	waits bool
}

var rows = []row{
	lateRow, deadRow, deadOneRow, replacedRow, returnedRow, checkRow, libraryRow, floorRow, findRow, poolRow,
	requireAllRow, watchRow, doctorRow, surveyRow, surveyLargeRow, fleetRow, newsRow, restartRow, guardsRow, twinsRow,
}

func main() {
	only := flag.String("only", "", "measure only these `rows`, of "+strings.Join(names(rows), ","))
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: bench [-only ROW,...] [-baseline PATH] [FLAG...] PATH-OF-CONSUL-JOIN")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() != 1 {
		flag.Usage()
		os.Exit(64)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, flag.Arg(0), *only)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, binary, only string) error {
	chosen, err := choose(only)
	if err != nil {
		return err
	}
	if !consultest.OwnIPs {
		return errors.New("each agent needs a loopback address of its own: run this on Linux")
	}
	var p programs
	if p.product, err = exec.LookPath(binary); err != nil {
		return err
	}
	if p.consul, err = consultest.Binary(); err != nil {
		return err
	}
	setting, err := describeSetting(ctx, p)
	if err != nil {
		return err
	}
	results, err := measureAll(ctx, p, chosen)
	if ctx.Err() != nil {
		return errors.New("interrupted; everything is stopped and removed")
	}
	printReport(os.Stdout, setting, chosen, results)
	return err
}

func choose(only string) ([]row, error) {
	wanted := strings.Split(only, ",")
	if only == "" {
		wanted = names(rows)
	}
	for _, name := range wanted {
		if !slices.Contains(names(rows), name) {
			return nil, fmt.Errorf("no row is named %q: the rows are %s", name, strings.Join(names(rows), ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !slices.Contains(wanted, r.name) }), nil
}

func names(rows []row) (names []string) {
	for _, r := range rows {
		names = append(names, r.name)
	}
	return names
}

// measureAll runs the rows that need a quiet machine one by one, and then the rest side by side.
func measureAll(ctx context.Context, p programs, rows []row) ([]result, error) {
	results, errs := make([]result, len(rows)), make([]error, len(rows))
	measure := func(i int) {
		if ctx.Err() != nil {
			return
		}
		began, l := time.Now(), newLab(ctx, p)
		defer l.close()
		if results[i], errs[i] = rows[i].measure(l); errs[i] != nil {
			errs[i] = fmt.Errorf("%s: %w", rows[i].name, errs[i])
		}
		fmt.Fprintf(os.Stderr, "bench: %s took %.0f s\n", rows[i].name, time.Since(began).Seconds())
	}
	for i, r := range rows {
		if !r.waits {
			measure(i)
		}
	}
	var waiting sync.WaitGroup
	for i, r := range rows {
		if r.waits {
			waiting.Go(func() { measure(i) })
		}
	}
	waiting.Wait()
	return results, errors.Join(errs...)
}
