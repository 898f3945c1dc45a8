package redfish

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/fakebmc"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
)

// captured returns a server's resources, which are kept outside the repository.
func captured(t *testing.T, name string) map[string]string {
	samples := os.Getenv("AXLE_SAMPLES")
	if samples == "" {
		t.Skip("no captures: set AXLE_SAMPLES to a folder that holds redfish-servers")
	}
	files, resources := os.DirFS(filepath.Join(samples, "redfish-servers", name)), map[string]string{}
	err := fs.WalkDir(files, ".", func(at string, e fs.DirEntry, err error) error {
		if err != nil || e.Name() != "index.json" {
			return err
		}
		text, err := fs.ReadFile(files, at)
		resources[path.Join(root, path.Dir(at))] = string(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return resources
}

func capture(t *testing.T, name string) *rig {
	return newRig(t, fakebmc.Options{Resources: captured(t, name)})
}

var captures = []string{"hpe-critical-drive", "hpe-dl365", "lenovo-units", "power-shelf", "subsystem-fan-psu"}

func faultsOfPoll(t *testing.T, resources map[string]string) map[string]float64 {
	return faultsIn(probetest.Readings(t, newRig(t, fakebmc.Options{Resources: resources}).poll()))
}

// statusesIn yields each Status in a document, with its path.
func statusesIn(value any, at string, yield func(at string, status object)) {
	switch value := value.(type) {
	case []any:
		for i, element := range value {
			statusesIn(element, fmt.Sprint(at, "/", i), yield)
		}
	case object:
		if status, ok := value["Status"].(object); ok {
			yield(at, status)
		}
		for name, member := range value {
			statusesIn(member, at+"/"+name, yield)
		}
	}
}

func TestAnyOnePartOfACaptureShowsItsFault(t *testing.T) {
	for _, name := range captures {
		resources := captured(t, name)
		before, tried := faultsOfPoll(t, resources), 0
		for at, text := range resources {
			var doc object
			if err := json.Unmarshal([]byte(text), &doc); err != nil {
				t.Fatal(at, err)
			}
			statusesIn(doc, at+"#", func(where string, status object) {
				if was := status["Health"]; was == "Warning" || was == "Critical" || isNoPart(where, status) {
					return
				}
				was := maps.Clone(status)
				status["Health"] = "Critical"
				changed, err := json.Marshal(doc)
				if err != nil {
					t.Fatal(err)
				}
				clear(status)
				maps.Copy(status, was)
				broken := maps.Clone(resources)
				broken[at] = string(changed)
				tried++
				if len(faultsOfPoll(t, broken)) <= len(before) {
					t.Errorf("%s: the fault of %s (%v) is not seen", name, where, was)
				}
			})
		}
		t.Logf("%s: %d parts", name, tried)
	}
}

// isNoPart reports whether a status belongs to something other than a part: a software service, a sensor
// that is not fitted, one of HPE's slots, which have no health, or the copy of a health in the service root.
func isNoPart(where string, status object) bool {
	return strings.Contains(where, "Service") || strings.Contains(where, "/Temperatures/") && status["State"] == "Absent" ||
		status["OperationalStatus"] != nil || strings.HasPrefix(where, root+"#")
}

func TestHealthyCapturesShowNoFault(t *testing.T) {
	for _, name := range []string{"hpe-dl365", "lenovo-units", "power-shelf"} {
		wantEqual(t, faultsOfPoll(t, captured(t, name)), nil)
	}
}

func TestSteadyPollOfACaptureReadsAFewParts(t *testing.T) {
	for _, name := range captures {
		inBubble(t, fakebmc.Options{Resources: captured(t, name)}, func(r *rig) {
			r.poll()
			first := len(r.asked(""))
			r.poll()
			r.poll()
			before := len(r.asked(""))
			const polls = 30
			for range polls {
				time.Sleep(time.Minute)
				r.poll()
			}
			steady := float64(len(r.asked(""))-before) / polls
			t.Logf("%s: %d requests at first, then %.1f a minute", name, first, steady)
			if name == "hpe-dl365" && steady > float64(first)/3 {
				t.Errorf("%s: a steady poll takes %.1f requests, and the first %d", name, steady, first)
			}
		})
	}
}

// The captures are trimmed, so that each has some dead links.
func TestCaptureWithACriticalDrive(t *testing.T) {
	got := capture(t, "hpe-critical-drive").readings(9)
	wantEqual(t, faultsIn(got), map[string]float64{
		part("Chassis", "1", "Computer System Chassis"): 0, part("ComputerSystem", "1", "Computer System"): 0,
		part("Storage", "1", "NVMe Storage System (DA00001C)"): 0, part("StorageController", "1", "NVMe Storage Controller (Box 2 Bay 5)"): 0,
		part("Drive", "1", "Secondary Storage Device (Box 2:Bay 5)"): 0,
	})
	if n := len(only(got, "sensor_healthy")); n != 55 || got[reading("power_watts", "1", "HpeServerPowerSupply (Bay 2)")] != 254 {
		t.Errorf("%d sensors have a health, in %v", n, got)
	}
}

func TestCaptureWithSubsystems(t *testing.T) {
	got := capture(t, "subsystem-fan-psu").readings(8)
	wantEqual(t, faultsIn(got), map[string]float64{part("PowerSupply", "1U", "Power Supply Bay 1"): 0})
	wantEqual(t, only(got, "sensor="), map[string]float64{
		reading("fan_rpm", "1U", "Chassis Fan #1"): 2200, reading("fan_ratio", "1U", "Chassis Fan #1"): 0.45,
		reading("healthy", "1U", "Chassis Fan #1"): 1, reading("fan_lower_critical_ratio", "1U", "Chassis Fan #1"): 0,
		reading("fan_rpm", "1U", "Fan Bay 2"): 2400, reading("fan_ratio", "1U", "Fan Bay 2"): 0.45,
	})
}

func TestCaptureOfAPowerShelf(t *testing.T) {
	wantEqual(t, only(capture(t, "power-shelf").readings(3), "sensor="), map[string]float64{reading("temperature_celsius", "PowerShelf", "ChassisTemp"): 39})
}

func TestCaptureWithOddUnits(t *testing.T) {
	wantEqual(t, only(capture(t, "lenovo-units").readings(9), "sensor="), map[string]float64{
		reading("power_watts", "1", "Sys Power"): 700, reading("healthy", "1", "Sys Power"): 1,
		reading("temperature_celsius", "1", "Ambient Temp"): 19, reading("healthy", "1", "Ambient Temp"): 1,
		reading("temperature_upper_critical_celsius", "1", "Ambient Temp"): 46,
	})
}

func TestWholeCaptureLosesNoResource(t *testing.T) {
	if n := len(only(capture(t, "hpe-dl365").readings(0), "sensor_component_healthy")); n < 90 {
		t.Errorf("%d parts have a health", n)
	}
}
