package redfish

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/fakebmc"
)

// capture returns a rig for a server's resources, which are kept outside the repository.
func capture(t *testing.T, name string) *rig {
	samples := cmp.Or(os.Getenv("AXLE_SAMPLES"), filepath.Join("..", "..", "..", "..", "..", "..", "shared", "samples"))
	files, resources := os.DirFS(filepath.Join(samples, "redfish-servers", name)), map[string]string{}
	err := fs.WalkDir(files, ".", func(at string, e fs.DirEntry, err error) error {
		if err != nil || e.Name() != "index.json" {
			return err
		}
		text, err := fs.ReadFile(files, at)
		resources[path.Join(root, path.Dir(at))] = string(text)
		return err
	})
	if len(resources) == 0 {
		t.Skip("no captures: set AXLE_SAMPLES to a folder that holds redfish-servers")
	} else if err != nil {
		t.Fatal(err)
	}
	return newRig(t, fakebmc.Options{Resources: resources})
}

// The captures are trimmed, so that each has some dead links.
func TestCaptureWithACriticalDrive(t *testing.T) {
	got := capture(t, "hpe-critical-drive").readings(4)
	wantEqual(t, faultsIn(got), map[string]float64{
		part("Chassis", "1", "Computer System Chassis"): 0, part("ComputerSystem", "1", "Computer System"): 0,
		part("Storage", "1", "NVMe Storage System (DA00001C)"): 0, part("StorageController", "1", "NVMe Storage Controller (0)"): 0,
		part("Drive", "1", "Secondary Storage Device (DA00001C)"): 0,
	})
	if n := len(only(got, "sensor_healthy")); n != 55 || got[reading("power_watts", "1", "HpeServerPowerSupply (1)")] != 254 {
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
	wantEqual(t, only(capture(t, "power-shelf").readings(2), "sensor="), map[string]float64{reading("temperature_celsius", "PowerShelf", "ChassisTemp"): 39})
}

func TestCaptureWithOddUnits(t *testing.T) {
	wantEqual(t, only(capture(t, "lenovo-units").readings(5), "sensor="), map[string]float64{
		reading("power_watts", "1", "Sys Power"): 700, reading("healthy", "1", "Sys Power"): 1,
		reading("temperature_celsius", "1", "Ambient Temp"): 19, reading("healthy", "1", "Ambient Temp"): 1,
		reading("temperature_upper_critical_celsius", "1", "Ambient Temp"): 46,
	})
}
