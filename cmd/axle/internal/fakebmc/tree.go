package fakebmc

import (
	"encoding/json"
	"path"
	"strings"
)

// Object is a JSON object.
type Object = map[string]any

// Tree builds the resources of a service, by path.
type Tree map[string]Object

// Root is the path of the service root.
const Root = rootPath

// NewTree returns a service that has only its root.
func NewTree() Tree {
	return Tree{Root: {"RedfishVersion": "1.17.0", "Links": Object{"Sessions": Link(sessionsPath)}}}
}

// Link returns a reference to a resource.
func Link(to string) Object { return Object{"@odata.id": to} }

// Status returns the status of something that is enabled.
func Status(health string) Object { return Object{"State": "Enabled", "Health": health} }

// Add puts a resource below parent, which gets a link of that name. It returns the path.
func (t Tree) Add(parent, name string, fields Object) string {
	at := parent + "/" + name
	t[parent][name] = Link(at)
	return t.put(at, fields)
}

// AddMember puts a resource in parent's collection, which it makes if need be. It returns the path.
func (t Tree) AddMember(parent, collection, id string, fields Object) string {
	list := parent + "/" + collection
	if t[list] == nil {
		t.Add(parent, collection, Object{})
	}
	t.Append(list, "Members", Link(list+"/"+id))
	return t.put(list+"/"+id, fields)
}

// AddDrive puts a drive in a Storage resource, which lists its drives in an array. It returns the path.
func (t Tree) AddDrive(storage, id string, fields Object) string {
	t.Append(storage, "Drives", Link(storage+"/Drives/"+id))
	return t.put(storage+"/Drives/"+id, fields)
}

// Append adds an element to an array of the resource at a path.
func (t Tree) Append(at, property string, element Object) {
	elements, _ := t[at][property].([]Object)
	t[at][property] = append(elements, element)
}

func (t Tree) put(at string, fields Object) string {
	fields["@odata.id"], t[at] = at, fields
	if fields["Id"] == nil {
		fields["Id"] = path.Base(at)
	}
	return at
}

// OfferExpand makes the root say that $expand works.
func (t Tree) OfferExpand() {
	t[Root]["ProtocolFeaturesSupported"] = Object{"ExpandQuery": Object{"NoLinks": true, "Levels": true, "MaxLevels": 1}}
}

// Resources returns the tree for Options. It panics on a value that is not JSON.
func (t Tree) Resources() map[string]string {
	resources := make(map[string]string, len(t))
	for at, fields := range t {
		body, err := json.Marshal(fields)
		if err != nil {
			panic(err)
		}
		resources[at] = string(body)
	}
	return resources
}

// expanded returns a collection with its members in it. One that is missing or garbled stays a link.
func expanded(collection string, resources map[string]string) string {
	var fields map[string]json.RawMessage
	var links []map[string]any
	if json.Unmarshal([]byte(collection), &fields) != nil || json.Unmarshal(fields["Members"], &links) != nil {
		return collection
	}
	members := make([]any, len(links))
	for i, link := range links {
		at, _ := link["@odata.id"].(string)
		if member := []byte(resources[strings.TrimSuffix(at, "/")]); json.Valid(member) {
			members[i] = json.RawMessage(member)
		} else {
			members[i] = link
		}
	}
	fields["Members"], _ = json.Marshal(members) // all of it was JSON before
	body, _ := json.Marshal(fields)
	return string(body)
}
