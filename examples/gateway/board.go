package main

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/axle/axle/websocket"
)

var (
	upMetric    = promauto.NewGaugeVec(prometheus.GaugeOpts{Name: "device_up", Help: "Whether the last poll gave a value."}, []string{"device"})
	valueMetric = promauto.NewGaugeVec(prometheus.GaugeOpts{Name: "device_value", Help: "The value of a device that is up."}, []string{"device"})
)

// board has the latest readings, and the browsers that watch them. It belongs
// to the loop of the web server, and so needs no lock.
type board struct {
	devices []string
	latest  map[string]*websocket.Prepared
	viewers []*websocket.Conn
}

func newBoard(devices []string) *board {
	return &board{devices: devices, latest: map[string]*websocket.Prepared{}}
}

func (b *board) show(r reading) error {
	if r.Error == "" {
		upMetric.WithLabelValues(r.Device).Set(1)
		valueMetric.WithLabelValues(r.Device).Set(r.Value)
	} else {
		upMetric.WithLabelValues(r.Device).Set(0)
		valueMetric.DeleteLabelValues(r.Device)
	}
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	message, err := websocket.Prepare(websocket.Message{Data: text})
	if err != nil {
		return err
	}
	b.latest[r.Device] = message
	for _, viewer := range b.viewers {
		tell(viewer, message)
	}
	return nil
}

// admit gives a new viewer the latest readings, and then each as it comes.
func (b *board) admit(w http.ResponseWriter, r *http.Request) {
	viewer, err := websocket.Accept(w, r, websocket.Options{})
	if err != nil {
		return // Accept has answered the request.
	}
	b.viewers = append(b.viewers, viewer)
	viewer.Handle(func(_ websocket.Message, err error) {
		if err != nil {
			b.viewers = slices.DeleteFunc(b.viewers, func(other *websocket.Conn) bool { return other == viewer })
		}
	})
	for _, device := range b.devices {
		if message, ok := b.latest[device]; ok {
			tell(viewer, message)
		}
	}
}

// tell closes a viewer that has fallen behind. Its page then connects again, and starts afresh.
func tell(viewer *websocket.Conn, message *websocket.Prepared) {
	if viewer.SendPrepared(message) != nil {
		viewer.Close(websocket.ClosePolicy, "too far behind")
	}
}
