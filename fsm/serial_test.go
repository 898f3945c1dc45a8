package fsm_test

import (
	"bufio"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/fsm"
	"github.com/axle/axle/internal/driver/drivertest"
)

func TestLinkOpensASerialDeviceAgainWhenItReturns(t *testing.T) {
	f := newFixture(t, axle.Auto)
	path := filepath.Join(t.TempDir(), "usb-meter") // a stable name, as udev gives
	k := f.link(fsm.LinkOptions{Network: "serial", Address: path, MinBackoff: time.Millisecond, MaxBackoff: 5 * time.Millisecond})
	for range 3 {
		f.runFor(20 * time.Millisecond) // It finds no device meanwhile.
		far, device := drivertest.Terminal(t)
		f.ok(os.Symlink(device, path), far.SetDeadline(time.Now().Add(patience)))
		await(f, fsm.Opened, k.Object, 1)

		must(k.Write([]byte("read\n")))
		must(far.WriteString("21.5\n"))
		if got := await(f, fsm.Message, k.Object, 1); string(got.([]byte)) != "21.5" {
			t.Errorf("the link heard %q", got)
		}
		if got := must(bufio.NewReader(far).ReadString('\n')); got != "read\n" {
			t.Errorf("the device heard %q", got)
		}

		f.ok(os.Remove(path), far.Close())
		f.wantWords(await(f, fsm.Closed, k.Object, 1).Error(), []string{"read serial " + path})
	}
	f.wantLog("no such file")
}
