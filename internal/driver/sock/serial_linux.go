package sock

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
)

// speeds are the codes of driver.Bauds.
var speeds = [len(driver.Bauds)]uint32{
	unix.B50, unix.B75, unix.B110, unix.B134, unix.B150, unix.B200, unix.B300, unix.B600, unix.B1200, unix.B1800,
	unix.B2400, unix.B4800, unix.B9600, unix.B19200, unix.B38400, unix.B57600, unix.B115200, unix.B230400,
	unix.B460800, unix.B500000, unix.B576000, unix.B921600, unix.B1000000, unix.B1152000, unix.B1500000,
	unix.B2000000, unix.B2500000, unix.B3000000, unix.B3500000, unix.B4000000,
}

// OpenSerial opens a serial line in raw mode, with settings that have been checked.
func OpenSerial(path string, o driver.Options) (int, error) {
	var stat unix.Stat_t
	switch err := unix.Stat(path, &stat); {
	case err != nil:
		return -1, os.NewSyscallError("open", err)
	case stat.Mode&unix.S_IFMT == unix.S_IFREG:
		return -1, fmt.Errorf("it is a regular file, not a serial device: %w", unix.ENOTTY)
	case stat.Mode&unix.S_IFMT != unix.S_IFCHR:
		return -1, fmt.Errorf("it is not a serial device: %w", unix.ENOTTY)
	}
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, os.NewSyscallError("open", err)
	}
	if err = setLine(fd, o.Line); err == nil {
		err = control(fd, "serial", path, o)
	}
	if err != nil {
		_ = unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

func setLine(fd int, line driver.Line) error {
	t, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	if errors.Is(err, unix.ENOTTY) {
		return fmt.Errorf("it is not a serial device: %w", err)
	} else if err != nil {
		return os.NewSyscallError("tcgetattr", err)
	}
	makeRaw(t, line)
	if err := unix.IoctlSetTermios(fd, unix.TCSETS, t); err != nil {
		return os.NewSyscallError("tcsetattr", err)
	}
	// A device that lacks the rate takes another, and reports no error.
	if t, err = unix.IoctlGetTermios(fd, unix.TCGETS); err != nil {
		return os.NewSyscallError("tcgetattr", err)
	}
	if i := slices.Index(speeds[:], t.Cflag&unix.CBAUD); i >= 0 && driver.Bauds[i] != line.Baud {
		return fmt.Errorf("the device cannot run at %d baud, and chose %d", line.Baud, driver.Bauds[i])
	}
	return nil
}

// makeRaw turns off all processing of characters, and flow control. Breaks, and
// characters that arrive damaged, are dropped.
func makeRaw(t *unix.Termios, line driver.Line) {
	t.Iflag, t.Oflag, t.Lflag = unix.IGNBRK|unix.INPCK|unix.IGNPAR, 0, 0
	t.Cflag = t.Cflag&unix.HUPCL | unix.CREAD | unix.CLOCAL |
		speeds[slices.Index(driver.Bauds[:], line.Baud)] |
		[...]uint32{5: unix.CS5, 6: unix.CS6, 7: unix.CS7, 8: unix.CS8}[line.DataBits] |
		[...]uint32{2: unix.CSTOPB}[line.StopBits] |
		[...]uint32{driver.OddParity: unix.PARENB | unix.PARODD, driver.EvenParity: unix.PARENB}[line.Parity]
	// With a minimum of 0, an idle line would read as one that has hung up.
	t.Cc[unix.VMIN], t.Cc[unix.VTIME] = 1, 0
}

// DropOutput discards what a serial line has not sent, for which closing it
// would block for up to 30s.
func DropOutput(fd int, n driver.Network) {
	if n == driver.Serial && !isEmpty(fd, unix.TIOCOUTQ) {
		_ = unix.IoctlSetInt(fd, unix.TCFLSH, unix.TCOFLUSH) // It fails on a device that has gone.
	}
}
