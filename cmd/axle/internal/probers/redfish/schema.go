package redfish

// stage orders the resources of a walk. A resource's stage is at least that of the one that links to it.
type stage uint8

const (
	chassisStage  stage = iota
	sensorStage         // Thermal, Power and Sensors. Up to here, a BMC that stops answering fails the poll
	overviewStage       // systems, managers and the subsystems
	partStage           // storage, memory, processors and cards, which are many. A poll reads a few, and recalls the rest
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
func parts(property, kind string) link         { return many(property, kind, partStage) }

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
		parts("Drives", "Drive"), parts("NetworkAdapters", "NetworkAdapter"), parts("PCIeDevices", "PCIeDevice"),
		parts("Links.PCIeDevices", "PCIeDevice"), one("PCIeSlots", partStage), parts("Memory", "Memory"), parts("Processors", "Processor"),
		parts("Oem.Hpe.Links.Devices", "Device"),
	},
	"NetworkAdapter": {parts("Ports", "Port"), parts("NetworkPorts", "Port"), parts("NetworkDeviceFunctions", "NetworkDeviceFunction")},
	"PCIeDevice":     {parts("PCIeFunctions", "PCIeFunction"), parts("Links.PCIeFunctions", "PCIeFunction")},
	"ThermalSubsystem": {
		many("Fans", "Fan", overviewStage), one("ThermalMetrics", overviewStage), pumps, leakDetection, filters,
		many("CoolantConnectors", "CoolantConnector", overviewStage), many("Heaters", "Heater", overviewStage),
	},
	"LeakDetection":  {leakDetectors},
	"PowerSubsystem": {many("PowerSupplies", "PowerSupply", overviewStage), many("Batteries", "Battery", overviewStage)},
	"PowerSupply":    {{property: "Metrics", kind: "PowerSupplyMetrics"}},
	"Battery":        {{property: "Metrics", kind: "BatteryMetrics"}},
	"ComputerSystem": {
		parts("Storage", "Storage"), parts("SimpleStorage", "SimpleStorage"), parts("Memory", "Memory"), parts("Processors", "Processor"),
		parts("PCIeDevices", "PCIeDevice"), parts("GraphicsControllers", "GraphicsController"), parts("FabricAdapters", "FabricAdapter"),
		parts("NetworkInterfaces", "NetworkInterface"), parts("EthernetInterfaces", "EthernetInterface"),
		parts("Oem.Hpe.Links.NetworkAdapters", "NetworkAdapter"), {"Oem.Hpe.Links.SmartStorage", "SmartStorage", partStage, false},
	},
	"Storage": {
		{property: "Drives", kind: "Drive"}, // an array of links
		parts("Volumes", "Volume"), parts("Controllers", "StorageController"),
	},
	"SmartStorage": {parts("Links.ArrayControllers", "StorageController"), parts("Links.HostBusAdapters", "StorageController")},
	"StorageController": {
		parts("Ports", "Port"),
		parts("Links.PhysicalDrives", "Drive"), parts("Links.Drives", "Drive"), // from here on, those of SmartStorage
		parts("Links.LogicalDrives", "Volume"), parts("Links.StorageEnclosures", "StorageEnclosure"),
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

// supersededBy names the newer property that lists the same parts as an older one.
var supersededBy = map[string]string{"SimpleStorage": "Storage", "NetworkPorts": "Ports", "Links.PCIeDevices": "PCIeDevices", "Links.PCIeFunctions": "PCIeFunctions"}

// isNamedAfterParent holds the kinds whose own names, such as "Port 1", do not say which card they are on.
var isNamedAfterParent = map[string]bool{
	"Port": true, "NetworkDeviceFunction": true, "PCIeFunction": true, "Transceiver": true, "Cache": true, "ControllerBoard": true,
}

// isSummary holds the kinds that are unhealthy whenever a part inside them is.
var isSummary = map[string]bool{
	"Chassis": true, "ComputerSystem": true, "Storage": true, "SmartStorage": true, "ThermalSubsystem": true, "PowerSubsystem": true,
	"Redundancy": true, "HealthSummary": true,
}

// isDevice holds the kinds whose Id is the device label of all that is below them.
var isDevice = map[string]bool{"Chassis": true, "ComputerSystem": true, "Manager": true, "ThermalEquipment": true, "CoolingUnit": true}

// embedded is a property that holds parts without a resource of their own.
type embedded struct{ property, kind string }

var redundancy = embedded{"Redundancy", "Redundancy"}

// hpeSummaries is an object with a member for each kind of part, such as Fans.
const hpeSummaries = "Oem.Hpe.AggregateHealthStatus"

var partsIn = map[string][]embedded{
	"Thermal":           {redundancy},
	"Power":             {redundancy},
	"Manager":           {redundancy},
	"ThermalSubsystem":  {{"FanRedundancy", "Redundancy"}, {"CoolantConnectorRedundancy", "Redundancy"}},
	"PowerSubsystem":    {{"PowerSupplyRedundancy", "Redundancy"}},
	"CoolingUnit":       {{"PumpRedundancy", "Redundancy"}},
	"LeakDetection":     {{"LeakDetectorGroups", "LeakDetectorGroup"}},
	"ComputerSystem":    {{"MemorySummary", "MemorySummary"}, {"ProcessorSummary", "ProcessorSummary"}, {"TrustedModules", "TrustedModule"}, {hpeSummaries, "HealthSummary"}},
	"Chassis":           {{"Oem.Hpe.SmartStorageBattery", "Battery"}},
	"PCIeSlots":         {{"Slots", "PCIeSlot"}},
	"NetworkAdapter":    {{"PhysicalPorts", "Port"}},
	"Port":              {{"SFP", "Transceiver"}},
	"StorageController": {{"CacheSummary", "Cache"}, {"ControllerBoard", "ControllerBoard"}},
	"Storage":           {{"StorageControllers", "StorageController"}, redundancy},
	"SimpleStorage":     {{"Devices", "Drive"}},
}
