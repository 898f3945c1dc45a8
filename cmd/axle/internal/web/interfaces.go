package web

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// maxInterfacesShown keeps the page of a large router light.
const maxInterfacesShown = 1000

// unknownFigure stands where the device has not said, or has said only once.
const unknownFigure = "–"

// An interfaceTable is what a device's last poll says of its network interfaces.
type interfaceTable struct {
	Rows          []interfaceRow
	Up, Total     int
	NotShown      int
	AwaitsTraffic bool // rates need a second poll
}

type interfaceRow struct {
	Index, Name, Alias string
	State, Tone        string
	Speed, In, Out     string
	Errors, NewErrors  string
}

// operStates are the values of ifOperStatus in RFC 2863.
var operStates = map[float64]string{1: "up", 2: "down", 3: "testing", 4: "unknown", 5: "dormant", 6: "not present", 7: "lower layer down"}

// interfaceSamples finds a sample by its metric and ifIndex.
type interfaceSamples map[[2]string]probe.Sample

// indexInterfaces also takes a state that a module gives as a label, under the name of the plain metric.
func indexInterfaces(columns []probe.Column) (samples interfaceSamples, indexes []string) {
	samples = interfaceSamples{}
	for _, c := range columns {
		name := strings.TrimSuffix(c.Desc.Name, "_info")
		if !slices.Contains(interfaceMetrics, name) {
			continue
		}
		for i := range c.Values {
			s := c.Sample(i)
			if index := s.Label("ifIndex"); index != "" && (s.Label(name) == "" || s.Value == 1) {
				samples[[2]string{name, index}], indexes = s, append(indexes, index)
			}
		}
	}
	slices.SortFunc(indexes, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	return samples, slices.Compact(indexes)
}

var interfaceMetrics = []string{
	"ifOperStatus", "ifAdminStatus", "ifSpeed", "ifHighSpeed", "ifHCInOctets", "ifHCOutOctets", "ifInOctets", "ifOutOctets", "ifInErrors", "ifOutErrors",
}

// interfacesOf returns nil for a result without interfaces.
func interfacesOf(r *probe.Result) *interfaceTable {
	present, indexes := indexInterfaces(r.Columns())
	if len(indexes) == 0 {
		return nil
	}
	earlier, _ := indexInterfaces(r.EarlierColumns())
	table := &interfaceTable{Total: len(indexes), NotShown: max(len(indexes)-maxInterfacesShown, 0), AwaitsTraffic: len(earlier) == 0}
	for i, index := range indexes {
		row := networkInterface{index, present, earlier}.row()
		if row.State == "up" {
			table.Up++
		}
		if i < maxInterfacesShown {
			table.Rows = append(table.Rows, row)
		}
	}
	return table
}

// A networkInterface is one interface in two polls.
type networkInterface struct {
	index            string
	present, earlier interfaceSamples
}

func (n networkInterface) sample(metric string) (_ probe.Sample, found bool) {
	s, found := n.present[[2]string{metric, n.index}]
	return s, found
}

func (n networkInterface) label(name string) (value string) {
	for _, metric := range interfaceMetrics {
		s, _ := n.sample(metric)
		value = cmp.Or(value, s.Label(name))
	}
	return value
}

func (n networkInterface) state(metric string) string {
	s, _ := n.sample(metric)
	return cmp.Or(s.Label(metric), operStates[s.Value], "unknown")
}

func (n networkInterface) row() interfaceRow {
	row := interfaceRow{
		Index: n.index, Name: cmp.Or(n.label("ifName"), n.label("ifDescr"), n.index), Alias: n.label("ifAlias"),
		State: n.state("ifOperStatus"), Tone: "unknown", Speed: unknownFigure,
		In: n.traffic("ifHCInOctets", "ifInOctets"), Out: n.traffic("ifHCOutOctets", "ifOutOctets"),
	}
	switch {
	case row.State == "up":
		row.Tone = "up"
	case n.state("ifAdminStatus") == "down":
		row.State = "turned off"
	case row.State != "unknown":
		row.Tone = "warn"
	}
	if speed := n.speed(); speed > 0 {
		row.Speed = bitRateText(speed)
	}
	row.Errors, row.NewErrors = n.errors()
	return row
}

// speed returns bits a second, or 0. ifSpeed is the finer, but stops at 2^32-1.
func (n networkInterface) speed() float64 {
	if s, _ := n.sample("ifSpeed"); s.Value > 0 && s.Value < math.MaxUint32 {
		return s.Value
	}
	s, _ := n.sample("ifHighSpeed")
	return s.Value * 1e6
}

// growth is not known for a counter that has gone down, since a wrap and a reset look alike.
func (n networkInterface) growth(metric string) (amount float64, during time.Duration, known bool) {
	now, _ := n.sample(metric)
	before, found := n.earlier[[2]string{metric, n.index}]
	return now.Value - before.Value, time.Duration(now.ReadAt-before.ReadAt) * time.Millisecond, found && now.ReadAt > before.ReadAt && now.Value >= before.Value
}

func (n networkInterface) traffic(wide, narrow string) string {
	if octets, during, known := n.growth(wide); known {
		return bitRateText(8 * octets / during.Seconds())
	}
	_, hasWide := n.sample(wide)
	octets, during, known := n.growth(narrow)
	if hasWide || !known {
		return unknownFigure
	}
	text := bitRateText(8 * octets / during.Seconds())
	if speed := n.speed(); speed == 0 || speed/8*during.Seconds() >= octets+1<<32 { // it may have gone all the way round
		return "≥ " + text
	}
	return text
}

// errors returns those received and sent, and how many are new since the poll before.
func (n networkInterface) errors() (totals, added string) {
	var texts [2]string
	var sum float64
	for i, metric := range [...]string{"ifInErrors", "ifOutErrors"} {
		texts[i] = unknownFigure
		if s, found := n.sample(metric); found {
			texts[i] = strconv.FormatFloat(s.Value, 'f', 0, 64)
		}
		if amount, _, known := n.growth(metric); known {
			sum += amount
		}
	}
	if sum > 0 {
		added = "+" + strconv.FormatFloat(sum, 'f', 0, 64)
	}
	return texts[0] + " / " + texts[1], added
}

// bitRateText has three digits.
func bitRateText(bits float64) string {
	units := []string{" bit/s", " kbit/s", " Mbit/s", " Gbit/s", " Tbit/s"}
	for bits >= 999.5 && len(units) > 1 {
		bits, units = bits/1000, units[1:]
	}
	return strconv.FormatFloat(bits, 'g', 3, 64) + units[0]
}
