package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/fakebmc"
)

func TestUsersLabelGivesWayOnANewMetricAlone(t *testing.T) {
	bmc := httptest.NewServer(fakebmc.New(fakebmc.Options{}))
	t.Cleanup(bmc.Close)
	r := newRig(t, fmt.Sprintf(`
modules: {bmc: {prober: redfish}}
checks: [{module: bmc, targets: ['%s'], labels: {kind: server, component: db, exported_component: older, rack: r1}}]
`, bmc.URL)).polled()
	target := `{check="bmc",target="` + bmc.URL + `",`
	has(t, r.get("/metrics", http.StatusOK),
		"\nsensor_healthy"+target+`component="db",exported_component="older",kind="server",rack="r1",device="1U",sensor="PSU1"} 1`,
		"\nsensor_component_healthy"+target+`exported_exported_component="db",exported_component="older",exported_kind="server",rack="r1",`+
			`component="PSU1",device="1U",kind="PowerSupply"} 1`,
	)
}
