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
	err = setLine(fd, o.Line)
	if err == nil {
		err = control(fd, "serial", path, o)
	}
	if err == nil {
		// What came before the line was opened and set is no answer to anything that will be sent.
		err = os.NewSyscallError("tcflush", unix.IoctlSetInt(fd, unix.TCFLSH, unix.TCIFLUSH))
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
	asked := t.Cflag
	if err := unix.IoctlSetTermios(fd, unix.TCSETS, t); err != nil {
		return os.NewSyscallError("tcsetattr", err)
	}
	// A device that lacks a setting takes another, and reports no error.
	t, err = unix.IoctlGetTermios(fd, unix.TCGETS)
	if err != nil {
		return os.NewSyscallError("tcgetattr", err)
	}
	return checkTaken(line, asked, t.Cflag)
}

// checkTaken compares the control flags that a device has with those that it was asked for.
func checkTaken(line driver.Line, asked, has uint32) error {
	speed, differs := slices.Index(speeds[:], has&unix.CBAUD), asked^has
	switch {
	case speed >= 0 && driver.Bauds[speed] != line.Baud:
		return fmt.Errorf("the device cannot run at %d baud, and chose %d", line.Baud, driver.Bauds[speed])
	case differs&unix.CSIZE != 0:
		return fmt.Errorf("the device does not take %d data bits", line.DataBits)
	case differs&unix.PARENB != 0, line.Parity != driver.NoParity && differs&unix.PARODD != 0:
		return errors.New("the device does not take the parity that was asked for; a pseudo-terminal has none")
	case differs&unix.CSTOPB != 0:
		return fmt.Errorf("the device does not take %d stop bits", line.StopBits)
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
