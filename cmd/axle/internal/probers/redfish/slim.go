package redfish

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// partProperties holds every name in a path that is read from a part's resource.
var partProperties = func() map[string]bool {
	paths := slices.Concat(locationProperties, []string{
		"Id", "MemberId", "Name", "GroupName", "Members", "error", "FailurePredicted", "LinkStatus",
		"Status.State.Health.HealthRollup.Conditions.Severity",
		"Oem.Hpe.Hp.BayNumber", "LocationType", "LocationOrdinalValue",
		"MediaType", "PredictedMediaLifeLeftPercent", "SSDEnduranceUtilizationPercentage",
	})
	for _, links := range linksOf {
		for _, l := range links {
			paths = append(paths, l.property)
		}
	}
	for _, parts := range partsIn {
		for _, e := range parts {
			paths = append(paths, e.property)
		}
	}
	names := map[string]bool{"@odata.id": true, "@odata.type": true, "@odata.nextLink": true, "Members@odata.nextLink": true}
	for name := range strings.SplitSeq(strings.Join(paths, "."), ".") {
		names[name] = true
	}
	return names
}()

// deepestProperty is how many objects and arrays the longest path passes through, in an expanded collection.
const deepestProperty = 8

// slim returns a part's resource without the properties that are never read, which are most of its size.
func slim(doc gjson.Result) gjson.Result {
	if !doc.Exists() {
		return doc
	}
	return gjson.Parse(string(appendSlim(nil, doc, deepestProperty)))
}

func appendSlim(out []byte, value gjson.Result, depth int) []byte {
	if value.Type != gjson.JSON {
		return append(out, value.Raw...)
	}
	object, brackets := value.IsObject(), "[]"
	if object {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	empty := len(out)
	value.ForEach(func(key, member gjson.Result) bool {
		if depth == 0 || object && !partProperties[key.Str] {
			return true
		}
		if len(out) > empty {
			out = append(out, ',')
		}
		if object {
			out = append(append(out, key.Raw...), ':')
		}
		out = appendSlim(out, member, depth-1)
		return true
	})
	return append(out, brackets[1])
}
