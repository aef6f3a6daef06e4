package demo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"time"

	"bureau/pkg/board"
	"bureau/pkg/fault"
	"bureau/pkg/journal"
	"bureau/pkg/ticket"
)

// firstNumber leaves the lower ticket numbers to the sample history.
const firstNumber = 101

// serve runs `bureau serve` on every story, until ctx ends.
func (d *demo) serve(ctx context.Context) error {
	// Trying the address first gives a plain error, and turns port 0 into a real one.
	probe, err := net.Listen("tcp", d.BoardAddr)
	if err != nil {
		return fault.BadConfig.Errorf("%w; choose another address with --board-addr", err)
	}
	addr := probe.Addr().(*net.TCPAddr)
	token, err := board.OwnToken(d.Home)
	link := fmt.Sprintf("http://%s/?token=%s", addr, token)
	if !addr.IP.IsLoopback() {
		d.Env = append(d.Env, "BUREAU_BOARD_TOKEN="+token)
	}
	if err := errors.Join(err, probe.Close(), d.inventHistory()); err != nil {
		return err
	}
	fileTickets(d.World, withOversized(stories), d.Pace)
	d.Configure(fmt.Sprintf(`{"agents": {"max_parallel": 10, "max_day_usd": 0, "merge_settle_seconds": %d}}`, int(d.Pace.Seconds()/5)))

	serve := d.bureau(ctx, "serve", "--board-addr", addr.String(), "--webhook-addr", "127.0.0.1:0")
	log, err := os.Create(filepath.Join(d.Dir, "serve.log")) // its progress would scroll the address away
	if err != nil {
		return err
	}
	defer log.Close()
	serve.Stderr = log
	if err := serve.Start(); err != nil {
		return err
	}
	ended := make(chan struct{})
	go func() {
		_ = serve.Wait() // ProcessState says how
		close(ended)
	}()
	for poll := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-ended:
			if ctx.Err() != nil {
				return nil
			}
			return fmt.Errorf("the demo's `bureau serve` ended by itself, with %s:\n%s", serve.ProcessState, d.Sh(`tail "$1"`, log.Name()))
		case <-poll:
			if conn, err := net.Dial("tcp", addr.String()); err == nil {
				_, poll = conn.Close(), nil
				fmt.Fprintf(d.Out, "\nThe board is at %s\n\nAnswer a ticket under \"Needs you\", and watch it ship. "+
					"The charts' earlier days are samples.\nPress Ctrl-C to stop.\n", link)
			}
		}
	}
}

// inventHistory gives the charts two weeks to show.
func (d *demo) inventHistory() (err error) {
	log, random := journal.Open(d.Checkout), rand.New(rand.NewPCG(3, 7))
	flights := [][]string{{""}, {"pricing", "checkout"}, {"bugfix", "support"}}
	number := 0
	for day := 13; day > 0; day-- {
		for range 2 + random.IntN(6) {
			number++
			flight := flights[random.IntN(len(flights))]
			e := journal.Event{
				Time: time.Now().AddDate(0, 0, -day), Kind: journal.StageEnd, Stage: ticket.Merge, Outcome: journal.Merged,
				Issue: fmt.Sprint("EXP-", number), Flight: flight[0], Tags: flight[1:],
				Duration: time.Duration(12+day+random.IntN(25)) * time.Minute, CostUSD: 0.9 + 1.5*random.Float64(),
			}
			if random.IntN(8) == 0 {
				e.Stage, e.Outcome = ticket.Build, journal.Parked
			}
			err = errors.Join(err, log.Log(e))
		}
	}
	return err
}
