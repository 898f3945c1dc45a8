package store

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/axle/axle/cmd/axle/internal/health"
)

const (
	fileName = "health.db"

	saveEvery      = time.Second
	heartbeatEvery = 10 * time.Second

	// After a failure the file is opened again after saveEvery, and then less and less often.
	longestRetry = 30 * time.Second

	// A disk that hangs holds up the start and the stop no longer than this, and is reported after as long.
	diskPatience = 10 * time.Second

	// The log is compacted once a day, and when it is more than slackBytes larger than both
	// twice its compacted size and usualRecordBytes for each record. That leaves room for an outage
	// of every target, so that the log is not compacted just when the poller is busiest.
	compactEvery     = 24 * time.Hour
	slackBytes       = 1 << 20
	usualRecordBytes = 256

	// maxDamagedFiles bounds the files that are set aside. A further one stays where it is, and nothing is stored.
	maxDamagedFiles = 5
)

// A Store writes a ledger's changes to a folder. Any goroutine may use it.
type Store struct {
	path   string
	ledger *health.Ledger
	logger *slog.Logger

	status    atomic.Pointer[Status]
	busySince atomic.Pointer[time.Time] // when the disk last answered, while the store waits for it
	stop      chan struct{}
	stopped   chan struct{}

	// These are for the store's goroutine alone.
	writer       *writer // nil while the file is not open
	restored     bool
	incomplete   bool // changes were lost, so every record must be written again before a heartbeat
	started      time.Time
	saved, beat  time.Time
	retryAt      time.Time
	retryBackoff time.Duration
}

// Status tells how the store is doing.
type Status struct {
	Path    string
	Err     error    // why changes are not being stored, or nil
	Damaged []string // the files that have been set aside, until someone removes them
}

// Open restores the ledger from the folder, and then keeps storing it. If the folder cannot
// be used, Status says why, and the store goes on trying.
func Open(folder string, ledger *health.Ledger, logger *slog.Logger) *Store {
	s := &Store{
		path: filepath.Join(folder, fileName), ledger: ledger, started: time.Now(),
		stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	s.logger = logger.With("file", s.path)
	s.status.Store(&Status{Path: s.path})
	tried := make(chan struct{})
	go func() {
		defer close(s.stopped)
		s.step(false)
		close(tried)
		s.run()
	}()
	s.await(tried)
	return s
}

// Close stores the last changes.
func (s *Store) Close() {
	close(s.stop)
	s.await(s.stopped)
}

func (s *Store) await(done <-chan struct{}) {
	select {
	case <-done:
	case <-time.After(diskPatience):
		s.logger.Warn("Going on without waiting for the store's disk")
	}
}

// Status returns the present status.
func (s *Store) Status() Status {
	status := *s.status.Load()
	if since := s.busySince.Load(); since != nil && time.Since(*since) >= diskPatience {
		status.Err = errors.New("the disk does not answer")
	}
	return status
}

func (s *Store) run() {
	ticker := time.NewTicker(saveEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			s.step(false)
		case <-s.stop:
			s.step(true)
			s.closeWriter()
			return
		}
	}
}

// step stores what has changed, and deals with a failure. The last step ignores the wait for a retry.
func (s *Store) step(last bool) {
	s.busySince.Store(new(time.Now()))
	defer s.busySince.Store(nil)
	if time.Now().Before(s.retryAt) && !last {
		s.dropChanges()
		return
	}
	err := s.write(last)
	if errors.Is(err, errDamaged) {
		s.fail()
		err = s.setAside(err)
		if err == nil {
			err = s.write(last)
		}
	}
	if err == nil {
		s.retryBackoff = 0
	} else {
		s.fail()
		s.retryBackoff = min(max(2*s.retryBackoff, saveEvery/2), longestRetry)
		s.retryAt = time.Now().Add(s.retryBackoff)
	}
	s.publish(err)
}

func (s *Store) fail() {
	s.closeWriter()
	s.incomplete = s.restored
	s.dropChanges()
}

// dropChanges keeps the ledger's queue from growing while nothing can be written.
func (s *Store) dropChanges() {
	for range s.ledger.Unsaved() {
		s.incomplete = true
	}
}

func (s *Store) closeWriter() {
	if s.writer != nil {
		s.writer.close()
		s.writer = nil
	}
}

func (s *Store) write(last bool) error {
	if s.writer == nil {
		if err := s.open(); err != nil {
			return err
		}
	}
	// The first step holds up the start, and the last one the stop.
	if s.incomplete || !s.saved.IsZero() && !last && s.needsCompacting() {
		return s.compact()
	}
	// A poller that keeps crashing must still add up how long its targets have been silent.
	young := time.Since(s.started) < heartbeatEvery
	return s.save(last || young || time.Since(s.beat) > heartbeatEvery-saveEvery/2)
}

func (s *Store) open() error {
	saved, err := read(s.path)
	if err != nil {
		return err
	}
	if !s.restored {
		s.ledger.Restore(saved)
		s.restored = true
	}
	s.writer, err = openWriter(s.path)
	return err
}

// save writes the records that have changed, with a heartbeat. If there are none it writes only if beat is set.
func (s *Store) save(beat bool) (err error) {
	s.saved = time.Now()
	heartbeat := s.ledger.Heartbeat(s.saved)
	for record := range s.ledger.Unsaved() {
		beat = true
		if err == nil { // The queue is emptied in any case.
			err = s.writer.add(record)
		}
	}
	if err != nil || !beat {
		return err
	}
	if !s.incomplete {
		s.writer.head.Heartbeat, s.beat = heartbeat, s.saved
	}
	if err := s.writer.commit(); err != nil {
		return err
	}
	s.busySince.Store(new(time.Now()))
	return s.writer.checkName()
}

func (s *Store) needsCompacting() bool {
	h := &s.writer.head
	return h.Bytes > max(2*h.CompactedBytes, int64(s.ledger.Len())*usualRecordBytes)+slackBytes || time.Since(h.Compacted).Abs() > compactEvery
}

// compact appends every record, and then deletes all that came before. Changes are saved meanwhile as usual.
func (s *Store) compact() (err error) {
	before, count := s.writer.head, 0
	for record := range s.ledger.All() {
		err = s.writer.add(record)
		count++
		if err == nil && count%1024 == 0 && time.Since(s.saved) >= saveEvery {
			err = s.save(true)
		}
		if err != nil {
			return err
		}
	}
	s.incomplete = false
	if err := s.save(true); err != nil {
		return err
	}
	if err := s.writer.dropBefore(&before, time.Now()); err != nil {
		return err
	}
	// Deleting has brought the old batches into memory, where they would stay while the file is mapped.
	s.closeWriter()
	s.writer, err = openWriter(s.path)
	return err
}

func (s *Store) damagedName(n int) string { return fmt.Sprintf("%s.damaged-%d", s.path, n+1) }

// setAside renames a damaged file, so that a new one can begin. It returns nil if that worked.
func (s *Store) setAside(damage error) error {
	for n := range maxDamagedFiles {
		if _, err := os.Lstat(s.damagedName(n)); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := os.Rename(s.path, s.damagedName(n)); err != nil {
			return fmt.Errorf("%w, and cannot be set aside: %w", damage, err)
		}
		s.logger.Error("Starting a new store", "err", damage, "kept_as", s.damagedName(n))
		return nil
	}
	return fmt.Errorf("%w, and %d others have been set aside already; remove those", damage, maxDamagedFiles)
}

func (s *Store) publish(err error) {
	switch before := s.status.Load().Err; {
	case err != nil && (before == nil || before.Error() != err.Error()):
		s.logger.Error("Cannot store the targets' health; polling goes on", "err", err)
	case err == nil && before != nil:
		s.logger.Info("Storing the targets' health again")
	}
	status := &Status{Path: s.path, Err: err}
	for n := range maxDamagedFiles {
		if _, err := os.Lstat(s.damagedName(n)); err == nil {
			status.Damaged = append(status.Damaged, s.damagedName(n))
		}
	}
	s.status.Store(status)
}
