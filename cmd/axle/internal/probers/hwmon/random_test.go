package hwmon

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/cmd/axle/internal/probers/sensor"
)

const (
	pollTime = 5 * time.Second
	hangs    = syscall.Errno(0) // stands for a driver that does not answer
)

// sysfs is a folder of chips whose drivers can be made to fail, to dawdle or to hang. It needs a bubble.
type sysfs struct {
	*testing.T
	*machine
	dir string

	failing  map[string]syscall.Errno // by path below dir
	delay    time.Duration
	recovery chan struct{}

	mu    sync.Mutex
	reads map[string]int
}

func newSysfs(t *testing.T, files map[string]string) *sysfs {
	s := &sysfs{T: t, dir: t.TempDir(), recovery: make(chan struct{}), reads: map[string]int{}}
	for name, text := range files {
		if err := os.MkdirAll(filepath.Join(s.dir, filepath.Dir(name)), 0o755); err != nil {
			t.Fatal(err)
		}
		probetest.WriteFile(t, filepath.Join(s.dir, name), text+"\n")
	}
	s.machine = newMachine(s.read)
	t.Cleanup(func() { close(s.recovery) })
	return s
}

func (s *sysfs) read(path string) (string, error) {
	name := filepath.ToSlash(path[len(s.dir)+1:])
	s.mu.Lock()
	s.reads[name]++
	errno, fails := s.failing[name]
	s.mu.Unlock()
	if fails && errno == hangs {
		<-s.recovery
	} else if fails {
		return "", &fs.PathError{Op: "read", Path: path, Err: errno}
	}
	time.Sleep(s.delay)
	return sensor.ReadText(path)
}

func (s *sysfs) fail(failing map[string]syscall.Errno) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failing = failing
}

func (s *sysfs) probe() probe.Result {
	ctx, cancel := context.WithTimeout(s.Context(), pollTime)
	defer cancel()
	var report probe.Report
	result := report.Seal(s.poll(ctx, s.dir, &report), "")
	if ctx.Err() != nil {
		s.Error("the poll overran its deadline")
	}
	return result
}

func TestFileThatHangsCostsOnlyItselfAndIsReadOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSysfs(t, map[string]string{"hwmon0/name": "a", "hwmon0/temp1_input": "1000", "hwmon0/temp2_input": "2000"})
		s.fail(map[string]syscall.Errno{"hwmon0/temp1_input": hangs})
		for i := range 3 {
			began, result := time.Now(), s.probe()
			probetest.WantReadings(t, result, map[string]float64{"sensor_temperature_celsius{device=a,sensor=temp2}": 2})
			probetest.WantSeries(t, result, map[string]float64{"probe_resources_failed": 1})
			if i > 0 && time.Since(began) > 0 {
				t.Errorf("poll %d waited %v for a file that was known to hang", i, time.Since(began))
			}
		}
		if s.reads["hwmon0/temp1_input"] != 1 {
			t.Errorf("the reads were %v", s.reads)
		}
	})
}

func TestSlowFilesAreWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSysfs(t, map[string]string{"hwmon0/name": "a", "hwmon0/temp1_input": "1000", "hwmon0/temp1_label": "Drive"})
		s.delay = pollTime * 3 / 4
		probetest.WantReadings(t, s.probe(), map[string]float64{"sensor_temperature_celsius{device=a,sensor=Drive}": 1})
	})
}

func TestOnlyUnusualErrorsCountAndAShortageIsThePollers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSysfs(t, map[string]string{"hwmon0/name": "a", "hwmon0/in0_input": "1", "hwmon0/in1_input": "2000"})
		for errno, lost := range map[syscall.Errno]float64{syscall.EAGAIN: 1, syscall.EIO: 1, errNoData: 0, syscall.EACCES: 0} {
			s.fail(map[string]syscall.Errno{"hwmon0/in0_input": errno})
			result := s.probe()
			probetest.WantReadings(t, result, map[string]float64{"sensor_voltage_volts{device=a,sensor=in1}": 2})
			probetest.WantSeries(t, result, map[string]float64{"probe_resources_failed": lost})
		}
		s.fail(map[string]syscall.Errno{"hwmon0/in0_input": syscall.EMFILE})
		probetest.WantReason(t, s.probe(), probe.Local, 0)
	})
}

func TestReadsThatHangAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		rs := &newMachine(func(string) (string, error) { <-release; return "", nil }).reads
		for i := range 2 * maxUnderWay {
			rs.start(fmt.Sprint(i))
		}
		if len(rs.underWay) != maxUnderWay {
			t.Errorf("%d reads are under way", len(rs.underWay))
		}
	})
}

func TestFanUnderAutomaticControlIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		probetest.WantReadings(t, newSysfs(t, map[string]string{
			"hwmon0/name": "amdgpu", "hwmon0/fan1_enable": "0", "hwmon0/fan1_input": "0",
			"hwmon1/name": "nct", "hwmon1/fan1_enable": "0", "hwmon1/fan1_input": "0", "hwmon1/fan2_enable": "0", "hwmon1/fan2_input": "900",
			"hwmon2/name": "sht", "hwmon2/humidity1_input": "45500", "hwmon2/energy1_input": "2500000",
		}).probe(), map[string]float64{
			"sensor_fan_rpm{device=amdgpu,sensor=fan1}": 0, "sensor_fan_rpm{device=nct,sensor=fan2}": 900,
			"sensor_humidity_ratio{device=sht,sensor=humidity1}": 0.455, "sensor_energy_joules{device=sht,sensor=energy1}": 2.5,
		})
	})
}

// truth is what a random channel holds. No two have the same value.
type truth struct {
	prefix, metric string // the prefix is its files'
	value          float64
	alarm          bool
}

func drawTree(t *rapid.T) (files map[string]string, channels []truth) {
	files = map[string]string{}
	for chip := range rapid.IntRange(1, 3).Draw(t, "chips") {
		dir := fmt.Sprint("hwmon", chip, "/")
		files[dir+"name"] = rapid.SampledFrom([]string{"nvme", "nct"}).Draw(t, "name")
		for n := range rapid.IntRange(0, 6).Draw(t, "channels") {
			kind := rapid.SampledFrom([]string{"temp", "temp", "fan", "power"}).Draw(t, "kind")
			c := truth{fmt.Sprint(dir, kind, n+1, "_"), kinds[kind].metric, float64(len(channels) + 1), rapid.Bool().Draw(t, "alarm")}
			files[c.prefix+"input"] = fmt.Sprintf("%.0f", c.value*kinds[kind].divisor)
			files[c.prefix+"alarm"] = fmt.Sprint(probe.OneIf(c.alarm))
			if label := rapid.SampledFrom([]string{"", "Core", "Core", "temp2", "Core (temp3)"}).Draw(t, "label"); label != "" {
				files[c.prefix+"label"] = label
			}
			channels = append(channels, c)
		}
	}
	return files, channels
}

// check returns the series of each channel that can be read.
func check(t *rapid.T, got map[string]float64, channels []truth, failing map[string]syscall.Errno) map[truth]string {
	seriesOf, alarms := map[truth]string{}, 0
	for _, c := range channels {
		_, inputFails := failing[c.prefix+"input"]
		_, alarmFails := failing[c.prefix+"alarm"]
		var found []string
		for name, value := range got {
			if value == c.value && strings.HasPrefix(name, c.metric+"{") {
				found, seriesOf[c] = append(found, name), name
			}
		}
		if len(found) != int(probe.OneIf(!inputFails)) {
			t.Fatalf("%+v is in %v, of %v", c, found, got)
		}
		if health, ok := got[strings.Replace(seriesOf[c], c.metric, sensor.Healthy, 1)]; c.alarm && !alarmFails && !inputFails && (!ok || health != 0) {
			t.Fatalf("the alarm of %+v is hidden in %v", c, got)
		}
		alarms += int(probe.OneIf(c.alarm && !alarmFails))
	}
	for name, value := range got {
		isHealth := strings.HasPrefix(name, sensor.Healthy)
		alarms -= int(probe.OneIf(isHealth && value == 0))
		if alarms < 0 || !isHealth && !slices.Contains(slices.Collect(maps.Values(seriesOf)), name) {
			t.Fatalf("%s = %v is invented", name, value)
		}
	}
	return seriesOf
}

func TestRandomTreesGiveEachReadingOnceAndEveryAlarm(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		files, channels := drawTree(rt)
		failing := rapid.MapOfN(rapid.SampledFrom(slices.Sorted(maps.Keys(files))),
			rapid.SampledFrom([]syscall.Errno{hangs, syscall.EAGAIN, syscall.EIO, errNoData}), 1, 12).Draw(rt, "failing")
		var whole, partial, cold map[string]float64
		synctest.Test(t, func(t *testing.T) {
			s := newSysfs(t, files)
			whole = probetest.Readings(t, s.probe())
			s.fail(failing)
			partial = probetest.Readings(t, s.probe())
			s.machine = newMachine(s.read)
			cold = probetest.Readings(t, s.probe())
		})
		before := check(rt, whole, channels, nil)
		for c, series := range check(rt, partial, channels, failing) {
			if series != before[c] {
				rt.Fatalf("%+v moved from %s to %s", c, before[c], series)
			}
		}
		check(rt, cold, channels, failing)
	})
}
