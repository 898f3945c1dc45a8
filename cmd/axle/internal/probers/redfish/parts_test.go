package redfish

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/fakebmc"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
)

const systemPath = root + "/Systems/1"

// withDrives returns a server that rolls up no health, and the paths of its drives.
func withDrives(count int) (tree fakebmc.Tree, drives []string) {
	tree = withChassis()
	tree.AddMember(root, "Systems", "1", object{"Status": fakebmc.Status("OK"), "PowerState": "On"})
	storage := tree.AddMember(systemPath, "Storage", "A", object{})
	for i := range count {
		drives = append(drives, tree.AddDrive(storage, fmt.Sprint(i), object{"Name": fmt.Sprint("Drive ", i), "Status": fakebmc.Status("OK")}))
	}
	return tree, drives
}

func drive(i int) string { return part("Drive", "1", fmt.Sprint("Drive ", i)) }

// change makes the BMC answer as the tree now is.
func (r *rig) change(tree fakebmc.Tree) {
	resources := tree.Resources()
	for at, text := range resources {
		r.on(at, func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, text) })
	}
}

// reads returns how many resources one poll asks for.
func (r *rig) reads(lost int) int {
	before := len(r.asked(""))
	r.readings(lost)
	return len(r.asked("")) - before
}

func TestEveryPartIsReadAtFirstAndThenOnceInAQuarterOfAnHour(t *testing.T) {
	tree, drives := withDrives(60)
	inBubble(t, fakebmc.Options{Resources: tree.Resources()}, func(r *rig) {
		if n := len(only(r.readings(0), "kind=Drive")); n != len(drives) {
			r.Fatalf("the first poll found %d drives", n)
		}
		overview := r.reads(0)
		for range 30 {
			time.Sleep(time.Minute)
			before := len(r.asked(""))
			found := len(only(r.readings(0), "kind=Drive"))
			if extra := len(r.asked("")) - before - overview; found != len(drives) || extra > 5 {
				r.Fatalf("a poll gave %d drives, and read %d parts", found, extra)
			}
		}
		for _, at := range drives {
			if n := len(r.asked(at)); n < 2 || n > 3 {
				r.Errorf("%s was read %d times in half an hour", at, n)
			}
		}
	})
}

func TestFaultThatIsNotRolledUpShowsWithinAQuarterOfAnHourAndClearsAtOnce(t *testing.T) {
	tree, drives := withDrives(60)
	inBubble(t, fakebmc.Options{Resources: tree.Resources()}, func(r *rig) {
		r.readings(0)
		tree[drives[59]]["Status"] = fakebmc.Status("Critical")
		r.change(tree)
		began := time.Now()
		for len(faultsIn(r.readings(0))) == 0 {
			time.Sleep(time.Minute)
			if time.Since(began) > rereadEvery+time.Minute {
				r.Fatal("the fault is not seen")
			}
		}
		wantEqual(r, faultsIn(r.readings(0)), map[string]float64{drive(59): 0})
		tree[drives[59]]["Status"] = fakebmc.Status("OK")
		r.change(tree)
		wantEqual(r, faultsIn(r.readings(0)), nil)
	})
}

func TestAllPartsAreReadWhenThePeriodIsLongOrTheHealthAboveThemChanges(t *testing.T) {
	for name, cause := range map[string]func(*rig, fakebmc.Tree){
		"a long period": func(*rig, fakebmc.Tree) { time.Sleep(rereadEvery) },
		"all":           func(r *rig, _ fakebmc.Tree) { r.session.settings.Components = allComponents },
		"the system":    func(_ *rig, t fakebmc.Tree) { t[systemPath]["Status"] = object{"HealthRollup": "Warning"} },
		"the chassis":   func(_ *rig, t fakebmc.Tree) { t[chassisPath]["Status"] = fakebmc.Status("Warning") },
		"a summary": func(_ *rig, t fakebmc.Tree) {
			t[systemPath]["MemorySummary"] = object{"Status": fakebmc.Status("Warning")}
		},
	} {
		tree, drives := withDrives(20)
		inBubble(t, fakebmc.Options{Resources: tree.Resources()}, func(r *rig) {
			r.readings(0)
			for _, at := range drives {
				tree[at]["FailurePredicted"] = true
			}
			cause(r, tree)
			r.change(tree)
			if n := len(only(faultsIn(r.readings(0)), "kind=Drive")); n != len(drives) {
				r.Errorf("%s: %d faults of %d are seen", name, n, len(drives))
			}
		})
	}
}

func TestSlowBMCsPartsAreReadOverSeveralPolls(t *testing.T) {
	tree, drives := withDrives(40)
	inBubble(t, fakebmc.Options{Resources: tree.Resources(), Delay: 700 * time.Millisecond}, func(r *rig) {
		for polls := 1; ; polls++ {
			result := r.poll()
			found, lost := len(only(probetest.Readings(r, result), "kind=Drive")), result.ResourcesFailed()
			if found+lost < len(drives) || polls > 5 {
				r.Fatalf("poll %d found %d drives, and missed %d: %s", polls, found, lost, result.Message())
			}
			if lost == 0 {
				if polls == 1 {
					r.Error("the BMC is not slow enough")
				}
				return
			}
		}
	})
}

func TestPartThatCannotBeReadAgainIsCounted(t *testing.T) {
	tree, drives := withDrives(2)
	inBubble(t, fakebmc.Options{Resources: tree.Resources()}, func(r *rig) {
		r.readings(0)
		r.on(drives[0], answer(http.StatusInternalServerError))
		time.Sleep(rereadEvery)
		for range 3 { // also in the polls that do not ask
			wantEqual(r, only(r.readings(1), "kind=Drive"), map[string]float64{drive(1): 1})
		}
	})
}

func TestErrorInPlaceOfAResourceIsCountedAndCoversNothing(t *testing.T) {
	for _, text := range []string{`{"error": {"code": "Base.1.0.InternalError"}}`, `{}`} {
		o := withText(map[string]string{
			"Thermal": `{"Fans": [{"Name": "Fan 1", "Status": {"Health": "Critical"}}]}`,
			"Power":   `{"Voltages": [{"Name": "V", "ReadingVolts": 12}]}`,
		})
		inBubble(t, o, func(r *rig) {
			first := r.poll()
			collection := first.Coverage().CollectionOf[first.Faults()[0]]
			r.on(chassisPath+"/Thermal", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, text) })
			next := r.poll()
			if !first.Coverage().ReadWhole(collection) || next.Coverage().ReadWhole(collection) || next.ResourcesFailed() != 1 {
				r.Errorf("%s: the fan is in %q; then %+v, with %d failures", text, collection, next.Coverage(), next.ResourcesFailed())
			}
		})
	}
}

func TestEmptyListOfChassisIsCountedAndCoversNothing(t *testing.T) {
	inBubble(t, fakebmc.Options{Resources: fakebmc.Failing(time.Unix(0, 0))}, func(r *rig) {
		first := r.poll()
		collection := first.Coverage().CollectionOf[probe.Fault{Device: "1U", Name: "Fan 3", Kind: "Fan"}]
		r.on(root+"/Chassis", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, `{"Members": []}`) })
		next := r.poll()
		if collection == "" || next.Coverage().ReadWhole(collection) || next.ResourcesFailed() != 1 || len(only(faultsIn(probetest.Readings(r, next)), "Fan")) > 0 {
			r.Errorf("the fan is in %q; then %+v, with %d failures", collection, next.Coverage(), next.ResourcesFailed())
		}
	})
}

func removeLastDrive(tree fakebmc.Tree) {
	storage := tree[systemPath+"/Storage/A"]
	links, _ := storage["Drives"].([]object)
	storage["Drives"] = links[:len(links)-1]
}

func TestPartThatIsGoneIsAFaultForADay(t *testing.T) {
	tree, _ := withDrives(2)
	inBubble(t, fakebmc.Options{Resources: tree.Resources()}, func(r *rig) {
		r.readings(0)
		removeLastDrive(tree)
		r.change(tree)
		time.Sleep(rereadEvery)
		result := r.poll()
		wantEqual(r, faultsIn(probetest.Readings(r, result)), map[string]float64{drive(1): 0})

		// A scheduled target keeps the fault itself, for a day after its collection is read whole.
		next := r.poll()
		if len(next.Faults()) > 0 || !next.Coverage().ReadWhole(result.Coverage().CollectionOf[result.Faults()[0]]) {
			r.Errorf("the next poll has the faults %v, and covers %v", next.Faults(), next.Coverage())
		}
		scrape := func() map[string]float64 {
			r.reader = &reader{Session: r.session}
			return faultsIn(r.readings(0))
		}
		time.Sleep(goneFor - time.Minute)
		wantEqual(r, scrape(), map[string]float64{drive(1): 0})
		time.Sleep(time.Minute)
		wantEqual(r, scrape(), nil)
	})
}

func TestPartIsNotMissedWhileItCannotBeSeen(t *testing.T) {
	tree, _ := withDrives(2)
	inBubble(t, fakebmc.Options{Resources: tree.Resources()}, func(r *rig) {
		r.readings(0)
		r.once(systemPath+"/Storage/A", answer(http.StatusInternalServerError))
		time.Sleep(rereadEvery)
		wantEqual(r, faultsIn(r.readings(1)), nil)

		tree[systemPath]["PowerState"] = "Off"
		removeLastDrive(tree)
		r.change(tree)
		wantEqual(r, faultsIn(r.readings(0)), nil)

		tree[systemPath]["PowerState"] = "On"
		r.change(tree)
		wantEqual(r, faultsIn(r.readings(0)), nil)
		time.Sleep(startsWithin + time.Minute)
		wantEqual(r, faultsIn(r.readings(0)), map[string]float64{drive(1): 0})
	})
}

func TestReadingBeyondAThresholdIsAFaultOnlyWithoutAHealthOfItsOwn(t *testing.T) {
	const none, over = -1, `"Reading": 99, "Thresholds": {"UpperCritical": {"Reading": 90}}`
	for _, c := range []struct {
		fields, power string
		want          float64
	}{
		{over + `, "ReadingUnits": "Cel"`, "On", 0},
		{over + `, "ReadingUnits": "Cel", "Status": {"Health": "OK"}`, "On", 1},
		{over + `, "ReadingUnits": "Cel"`, "Off", none},
		{over + `, "ReadingUnits": "kW.h"`, "On", none},
		{`"Reading": 9, "ReadingUnits": "V", "Thresholds": {"LowerCritical": {"Reading": 11}}`, "On", 0},
		{`"Reading": 12, "ReadingUnits": "V", "Thresholds": {"LowerCritical": {"Reading": 11}}`, "On", 1},
		{`"Reading": 9, "ReadingUnits": "V", "Thresholds": {"LowerCritical": {"Reading": 11, "Activation": "Disabled"}}`, "On", none},
		{`"Reading": 9, "ReadingUnits": "V", "Thresholds": {"UpperCritical": {"Reading": -1}}`, "On", none},
		{`"Reading": 9, "ReadingUnits": "RPM", "Thresholds": {"LowerCritical": {"Reading": 65535}}`, "On", none},
	} {
		o := withText(map[string]string{"Sensors": `{"Members": [{"@odata.id": "~/Sensors/1"}]}`, "Sensors/1": `{"Name": "S", ` + c.fields + `}`})
		o.Resources[chassisPath] = strings.Replace(o.Resources[chassisPath], "{", `{"PowerState": "`+c.power+`", `, 1)
		if got, ok := newRig(t, o).readings(0)[reading("healthy", "1U", "S")]; ok != (c.want != none) || ok && got != c.want {
			t.Errorf("%+v: got %v (there: %t)", c, got, ok)
		}
	}
}

func TestEachKindOfPartShowsItsFault(t *testing.T) {
	tree, _ := withDrives(0)
	bad := func(name string) object { return object{"Name": name, "Status": fakebmc.Status("Critical")} }
	adapter := tree.AddMember(chassisPath, "NetworkAdapters", "1", bad("NIC 1"))
	tree.AddMember(adapter, "Ports", "2", bad("Port 2"))
	tree.AddMember(chassisPath, "PCIeDevices", "3", bad("GPU 3"))
	tree.AddMember(systemPath, "Memory", "m", object{"Name": "DIMM", "DeviceLocator": "PROC 1 DIMM 4", "Status": object{"State": "Degraded"}})
	tree.AddMember(systemPath, "Processors", "1", bad("CPU 1"))

	const smart = systemPath + "/SmartStorage"
	tree[systemPath]["Oem"] = object{"Hpe": object{"Links": object{"SmartStorage": fakebmc.Link(smart)}}}
	tree[smart] = object{"Id": "S", "Links": object{"ArrayControllers": fakebmc.Link(smart + "/C")}}
	tree[smart+"/C"] = object{"Members": []object{fakebmc.Link(smart + "/C/0")}}
	tree[smart+"/C/0"] = object{"Id": "0", "Links": object{"PhysicalDrives": fakebmc.Link(smart + "/C/0/D")}}
	tree[smart+"/C/0/D"] = object{"Members": []object{fakebmc.Link(smart + "/C/0/D/7")}}
	tree[smart+"/C/0/D/7"] = object{"Name": "Disk", "Location": "1I:1:2", "Status": fakebmc.Status("Critical")}

	tree.Append(tree.Add(chassisPath, "Power", object{}), "PowerSupplies",
		object{"Name": "Supply", "MemberId": "1", "Oem": object{"Hpe": object{"BayNumber": 2}}, "Status": object{"State": "Absent", "Health": "Critical"}})

	wantEqual(t, faultsIn(serve(t, tree).readings(0)), map[string]float64{
		part("NetworkAdapter", "1U", "NIC 1"): 0, part("Port", "1U", "NIC 1: Port 2"): 0, part("PCIeDevice", "1U", "GPU 3"): 0,
		part("Memory", "1", "DIMM (PROC 1 DIMM 4)"): 0, part("Processor", "1", "CPU 1"): 0, part("Drive", "1", "Disk (1I:1:2)"): 0,
		part("PowerSupply", "1U", "Supply (Bay 2)"): 0,
	})
}

func TestSystemAndWearAreDescribed(t *testing.T) {
	tree, drives := withDrives(3)
	tree[systemPath] = object{
		"Id": "1", "Storage": tree[systemPath]["Storage"],
		"Manufacturer": "Maker", "Model": "M1", "SerialNumber": " 123 ", "BiosVersion": "2.0", "PowerState": "On",
	}
	tree[drives[0]]["PredictedMediaLifeLeftPercent"] = 80
	tree[drives[1]]["PredictedMediaLifeLeftPercent"], tree[drives[1]]["MediaType"] = 0, "HDD"
	tree[drives[2]]["SSDEnduranceUtilizationPercentage"] = 25
	r := serve(t, tree)
	for range 2 { // the second time from the cache
		got := r.readings(0)
		wantEqual(t, only(got, "life_left"), map[string]float64{
			reading("drive_life_left_ratio", "1", "Drive 0"): 0.8, reading("drive_life_left_ratio", "1", "Drive 2"): 0.75,
		})
		wantEqual(t, only(got, "system_info"), map[string]float64{
			"sensor_system_info{device=1,firmware=2.0,manufacturer=Maker,model=M1,power_state=On,serial_number=123}": 1,
		})
	}
}

func TestCacheGivesItsRoomBack(t *testing.T) {
	tree, _ := withDrives(5)
	r := serve(t, tree)
	r.readings(0)
	held := r.session.pool.cached.Load()
	if err := r.session.pool.Close(t.Context()); err != nil || held == 0 || r.session.pool.cached.Load() != 0 {
		t.Errorf("%d bytes were cached, and %d are after Close: %v", held, r.session.pool.cached.Load(), err)
	}
}

func TestSubsystemIsFoundAtItsStandardAddressIfItsLinkIsWrong(t *testing.T) {
	tree := withChassis()
	tree.Add(chassisPath, "EnvironmentMetrics", object{})
	tree.AddMember(tree.Add(chassisPath, "PowerSubsystem", object{}), "PowerSupplies", "1", object{"Name": "PSU 1", "Status": fakebmc.Status("Critical")})
	tree[chassisPath]["PowerSubsystem"] = fakebmc.Link(chassisPath + "/Elsewhere")
	wantEqual(t, serve(t, tree).readings(1), map[string]float64{part("PowerSupply", "1U", "PSU 1"): 0})

	delete(tree, chassisPath+"/PowerSubsystem") // The guess is not counted.
	wantEqual(t, serve(t, tree).readings(1), nil)
}

func TestSummaryIsAFaultOnlyIfNoPartExplainsIt(t *testing.T) {
	tree, drives := withDrives(1)
	tree[systemPath]["Status"] = fakebmc.Status("Critical")
	for _, want := range []string{"ComputerSystem", "Drive"} {
		result := serve(t, tree).poll()
		if faults := result.Faults(); len(faults) != 1 || faults[0].Kind != want {
			t.Errorf("the faults are %v, want one %s", faults, want)
		}
		tree[drives[0]]["Status"] = fakebmc.Status("Critical")
	}
}
