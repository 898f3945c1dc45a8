package fakebmc

import (
	"fmt"
	"math"
	"time"
)

// Healthy returns a made-up server that has ThermalSubsystem and PowerSubsystem, at a given time.
// At the Unix epoch every reading is at its middle.
func Healthy(now time.Time) map[string]string { return server(now, false).Resources() }

// Failing is Healthy with a fan that has stopped and a drive that predicts its failure.
func Failing(now time.Time) map[string]string { return server(now, true).Resources() }

func server(now time.Time, failing bool) Tree {
	t, drift := NewTree(), math.Sin(float64(now.Unix())/20)
	t.OfferExpand()
	overall := Status("OK")
	if failing {
		overall["HealthRollup"] = "Critical"
	}
	chassis := t.AddMember(Root, "Chassis", "1U", Object{"Name": "Chassis", "Status": overall})
	for _, s := range []struct {
		name             string
		middle, critical float64
	}{{"Inlet", 22, 42}, {"CPU1", 54, 95}, {"Exhaust", 38, 70}} {
		t.AddMember(chassis, "Sensors", s.name, Object{
			"Name": s.name, "Reading": math.Round(s.middle*(10+drift)) / 10, "ReadingUnits": "Cel", "Status": Status("OK"),
			"Thresholds": Object{"UpperCritical": Object{"Reading": s.critical}},
		})
	}
	t.Add(chassis, "EnvironmentMetrics", Object{"PowerWatts": Object{"Reading": math.Round(310 + 40*drift)}})
	t.addFans(chassis, drift, failing)
	t.addSupplies(chassis, drift)
	t.addSystem(overall, failing)
	t.AddMember(Root, "Managers", "BMC", Object{"Name": "Manager", "Status": Status("OK")})
	return t
}

func (t Tree) addFans(chassis string, drift float64, failing bool) {
	thermal := t.Add(chassis, "ThermalSubsystem", Object{"Name": "Cooling"})
	for n := 1; n <= 4; n++ {
		speed, health := math.Round(4000+100*float64(n)+300*drift), "OK"
		if failing && n == 3 {
			speed, health = 0, "Critical"
		}
		t.AddMember(thermal, "Fans", fmt.Sprint(n), Object{
			"Name": fmt.Sprint("Fan ", n), "Status": Status(health), "SpeedPercent": Object{"Reading": math.Round(speed / 100), "SpeedRPM": speed},
		})
	}
}

func (t Tree) addSupplies(chassis string, drift float64) {
	power := t.Add(chassis, "PowerSubsystem", Object{"Name": "Power"})
	for n := 1; n <= 2; n++ {
		supply := t.AddMember(power, "PowerSupplies", fmt.Sprint(n), Object{"Name": fmt.Sprint("PSU", n), "Status": Status("OK")})
		t.Add(supply, "Metrics", Object{"InputVoltage": Object{"Reading": 230}, "OutputPowerWatts": Object{"Reading": math.Round(145 + 19*drift)}})
	}
}

func (t Tree) addSystem(overall Object, failing bool) {
	system := t.AddMember(Root, "Systems", "1", Object{"Name": "System", "Status": overall})
	storage := t.AddMember(system, "Storage", "RAID", Object{"Name": "RAID", "Status": Status("OK")})
	for n := 1; n <= 2; n++ {
		id := fmt.Sprint(n)
		t.AddDrive(storage, id, Object{"Name": "Drive " + id, "Status": Status("OK"), "FailurePredicted": failing && n == 2})
		t.AddMember(system, "Memory", id, Object{"Name": "DIMM " + id, "Status": Status("OK")})
	}
	t.AddMember(system, "Processors", "CPU1", Object{"Name": "CPU1", "Status": Status("OK")})
}
