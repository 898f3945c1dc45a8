package redfish

// stage orders the resources of a walk. A resource's stage is at least that of the one that links to it.
type stage uint8

const (
	chassisStage  stage = iota
	sensorStage         // Thermal, Power and Sensors. Up to here, a BMC that stops answering fails the poll
	overviewStage       // systems, managers and the subsystems
	partStage           // storage, memory and processors, which are many
	stageCount
)

// link is a property that leads to resources of a kind. Kinds are the names of DMTF's schemas.
type link struct {
	property, kind string
	stage          stage
	collection     bool
}

func one(kind string, s stage) link            { return link{kind, kind, s, false} }
func many(property, kind string, s stage) link { return link{property, kind, s, true} }

var (
	environment   = one("EnvironmentMetrics", overviewStage)
	leakDetection = one("LeakDetection", overviewStage)
	leakDetectors = many("LeakDetectors", "LeakDetector", overviewStage)
	pumps         = many("Pumps", "Pump", overviewStage)
	filters       = many("Filters", "Filter", overviewStage)
)

// linksOf says where a walk goes from each kind of resource.
var linksOf = map[string][]link{
	"ServiceRoot": {
		many("Chassis", "Chassis", chassisStage), many("Systems", "ComputerSystem", overviewStage),
		many("Managers", "Manager", overviewStage), one("ThermalEquipment", overviewStage),
	},
	"Chassis": {
		one("Thermal", sensorStage), one("Power", sensorStage), many("Sensors", "Sensor", sensorStage),
		one("ThermalSubsystem", overviewStage), one("PowerSubsystem", overviewStage), environment, leakDetectors,
		many("Drives", "Drive", partStage),
	},
	"ThermalSubsystem": {
		many("Fans", "Fan", overviewStage), one("ThermalMetrics", overviewStage), pumps, leakDetection, filters,
		many("CoolantConnectors", "CoolantConnector", overviewStage), many("Heaters", "Heater", overviewStage),
	},
	"LeakDetection":  {leakDetectors},
	"PowerSubsystem": {many("PowerSupplies", "PowerSupply", overviewStage), many("Batteries", "Battery", overviewStage)},
	"PowerSupply":    {{property: "Metrics", kind: "PowerSupplyMetrics"}},
	"Battery":        {{property: "Metrics", kind: "BatteryMetrics"}},
	"ComputerSystem": {
		many("Storage", "Storage", partStage), many("SimpleStorage", "SimpleStorage", partStage),
		many("Memory", "Memory", partStage), many("Processors", "Processor", partStage),
	},
	"Storage": {
		{property: "Drives", kind: "Drive"}, // an array of links
		many("Volumes", "Volume", partStage), many("Controllers", "StorageController", partStage),
	},
	"ThermalEquipment": {
		many("CDUs", "CoolingUnit", overviewStage), many("HeatExchangers", "CoolingUnit", overviewStage),
		many("ImmersionUnits", "CoolingUnit", overviewStage),
	},
	"CoolingUnit": {
		leakDetection, pumps, filters, environment, many("Reservoirs", "Reservoir", overviewStage),
		many("PrimaryCoolantConnectors", "CoolantConnector", overviewStage),
		many("SecondaryCoolantConnectors", "CoolantConnector", overviewStage),
	},
}

// isDevice holds the kinds whose Id is the device label of all that is below them.
var isDevice = map[string]bool{"Chassis": true, "ComputerSystem": true, "Manager": true, "ThermalEquipment": true, "CoolingUnit": true}

// embedded is a property that holds parts without a resource of their own.
type embedded struct{ property, kind string }

var redundancy = embedded{"Redundancy", "Redundancy"}

var partsIn = map[string][]embedded{
	"Thermal":          {redundancy},
	"Power":            {redundancy},
	"Manager":          {redundancy},
	"ThermalSubsystem": {{"FanRedundancy", "Redundancy"}, {"CoolantConnectorRedundancy", "Redundancy"}},
	"PowerSubsystem":   {{"PowerSupplyRedundancy", "Redundancy"}},
	"CoolingUnit":      {{"PumpRedundancy", "Redundancy"}},
	"LeakDetection":    {{"LeakDetectorGroups", "LeakDetectorGroup"}},
	"ComputerSystem":   {{"MemorySummary", "MemorySummary"}, {"ProcessorSummary", "ProcessorSummary"}, {"TrustedModules", "TrustedModule"}},
	"Storage":          {{"StorageControllers", "StorageController"}, redundancy},
	"SimpleStorage":    {{"Devices", "Drive"}},
}
