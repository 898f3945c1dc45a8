package store

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/axle/axle/cmd/axle/internal/health"
	"github.com/axle/axle/cmd/axle/internal/health/healthtest"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

func rounds(usual, full int) int {
	if os.Getenv("AXLE_FULL") == "1" {
		return full
	}
	return usual
}

const damageTargets = 20

// soundFile has branch pages and free ones, and its last two transactions hold the same.
func soundFile(t *testing.T) (data []byte, known string) {
	p := start(t, t.TempDir(), damageTargets)
	for i := range 12 {
		p.runAll([]probe.Result{passed, refused}[i%2])
		pass(saveEvery)
	}
	p.Close()
	return contents(t, p.path), p.known()
}

// survives checks that a poller either knows all or reports the file and keeps it, and then stores what follows.
func survives(t *testing.T, data []byte, known string) (reported bool) {
	t.Helper()
	p := start(t, folderWith(t, data), damageTargets)
	defer p.Close()
	p.reports(nil)
	reported = len(p.Status().Damaged) > 0
	if !reported {
		p.knows(known)
	}
	p.runAll(healthtest.Fans("x", 0))
	pass(saveEvery)
	p.knows(p.afterKill())
	return reported
}

func TestDamagedFileIsReportedOrDoesNoHarm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sound, known := soundFile(t)
		pageSize, used := os.Getpagesize(), len(bytes.TrimRight(sound, "\x00"))
		reported := 0
		for seed := range rounds(60, 900) {
			random, data := rand.New(rand.NewPCG(uint64(seed), 0)), slices.Clone(sound)
			page := func() []byte { return data[random.IntN(used/pageSize+1)*pageSize:][:pageSize] }
			switch seed % 6 {
			case 0:
				data = data[:random.IntN(used)]
			case 1:
				clear(page())
			case 2:
				copy(page(), page())
			case 3:
				data[random.IntN(used)] ^= 1 << random.IntN(8)
			default: // where bbolt keeps its structure
				page()[random.IntN(96)] ^= 1 << random.IntN(8)
			}
			if survives(t, data, known) {
				reported++
			}
			if t.Failed() {
				t.Fatalf("with seed %d, which changed byte %d", seed, firstDifference(data, sound))
			}
		}
		t.Logf("%d damaged files were reported, and the others did no harm", reported)
	})
}

func firstDifference(data, sound []byte) (i int) {
	for i < len(data) && data[i] == sound[i] {
		i++
	}
	return i
}

func TestLoopAmongPagesIsDamage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		data, known := soundFile(t)
		db, _, err := openDatabase(filepath.Join(folderWith(t, data), fileName), os.O_RDONLY)
		must(t, err)
		defer func() { _ = db.Close() }()
		must(t, db.View(func(tx *bolt.Tx) error {
			root := uint64(tx.Bucket(bucketName).Root())
			binary.NativeEndian.PutUint64(data[int(root)*os.Getpagesize()+24:], root)
			return nil
		}))
		if !survives(t, data, known) {
			t.Error("the loop was not reported")
		}
	})
}

func TestDamagedFilesAreKeptUpToALimit(t *testing.T) {
	folder := t.TempDir()
	for n := range maxDamagedFiles + 1 {
		text := fmt.Sprint("not a database ", n)
		must(t, os.WriteFile(filepath.Join(folder, fileName), []byte(text), 0o600))
		p := start(t, folder, 1)
		p.Close()
		kept := p.path
		if n < maxDamagedFiles {
			kept = p.Status().Damaged[n]
		} else {
			p.reports(errDamaged)
		}
		if got := string(contents(t, kept)); got != text {
			t.Errorf("%s holds %.40q", kept, got)
		}
	}
}

func FuzzBatch(f *testing.F) {
	f.Add("check", "id", "value")
	f.Fuzz(func(t *testing.T, check, id, value string) {
		saved := health.Saved{Records: map[string]map[string]string{}}
		addBatch(&saved, value)
		if !addBatch(&saved, string(appendField(appendField(appendField(nil, check), id), value))) || saved.Records[check][id] != value {
			t.Errorf("the batch gave %q", saved.Records)
		}
	})
}

// writeUntilKilled never rests, so that a kill mostly finds it in a transaction or a compaction.
// It takes the targets down with the number of each round, and prints that once it is stored.
func writeUntilKilled(t *testing.T, folder string, round int) {
	s := &Store{path: filepath.Join(folder, fileName), ledger: health.NewLedger(time.Now()), logger: slog.New(slog.DiscardHandler)}
	s.status.Store(new(Status))
	fmt.Println(round)
	s.step(false)
	p := &poller{Store: s, t: t}
	p.openRecords(damageTargets)
	for end := time.Now().Add(time.Minute); time.Now().Before(end); {
		round++
		p.runAll(passed)
		p.runAll(healthtest.Failed(probe.Refused, strconv.Itoa(round)))
		s.step(false)
		must(t, s.Status().Err)
		fmt.Println(round)
	}
}

func TestKillAtAnyMomentLosesNothingThatWasStored(t *testing.T) {
	if folder := os.Getenv("AXLE_TEST_STORE"); folder != "" {
		round, _ := strconv.Atoi(os.Getenv("AXLE_TEST_ROUND"))
		writeUntilKilled(t, folder, round)
		return
	}
	folder, stored := t.TempDir(), 0
	for range rounds(15, 200) {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "AXLE_TEST_STORE="+folder, fmt.Sprint("AXLE_TEST_ROUND=", stored))
		out, err := child.StdoutPipe()
		must(t, err)
		must(t, child.Start())
		for lines, first := bufio.NewScanner(out), true; lines.Scan(); first = false {
			if first {
				time.AfterFunc(rand.N(80*time.Millisecond), func() { _ = child.Process.Kill() })
			}
			stored, err = strconv.Atoi(lines.Text())
			must(t, err)
		}
		_ = child.Wait() // it was killed

		p := start(t, folder, damageTargets)
		p.Close()
		for _, r := range p.records {
			if round, _ := strconv.Atoi(r.State().Why); round < stored || p.Status().Err != nil || p.Status().Damaged != nil {
				t.Fatalf("round %d was stored, and target %s has %d: %+v", stored, r.Name, round, p.Status())
			}
		}
	}
	t.Logf("%d rounds were stored", stored)
}
