package probe

import (
	"net"
	"os"
	"syscall"
	"testing"
)

func TestURLIsTakenAsABrowserTakesIt(t *testing.T) {
	for typed, want := range map[string]string{
		"h/a%2Fb?q=c%20d%26e":              "http://h/a%2Fb?q=c%20d%26e",
		" https://h/a b/c%2Fd?e f=\"é\"\n": "https://h/a%20b/c%2Fd?e%20f=%22%C3%A9%22",
		"h/100%?50%#1%":                    "http://h/100%25?50%",
		"h/ü|%2f[1]?a=[1]|{2}":             "http://h/%C3%BC%7C%2f[1]?a=[1]|{2}",
		"h?":                               "http://h?",
		"h/go?to=http://other//a b":        "http://h/go?to=http://other//a%20b",
		"http://me:p%40ss@BÜCHER.test:81":  "http://me:p%40ss@xn--bcher-kva.test:81",
		"faß.test":                         "http://xn--fa-hia.test",
		"my_host.例え。test":                  "http://my_host.xn--r8jz45g.test",
		"[fe80::1%25lo]:80/":               "http://[fe80::1%25lo]:80/",
	} {
		if u, err := URL(typed, "http"); err != nil || u.String() != want {
			t.Errorf("%q gives %v, %v; want %s", typed, u, err, want)
		}
	}
}

func TestConversionOfANameCannotAddPunctuation(t *testing.T) {
	for _, name := range []string{"a／b.test", "a＠b.test", "a：1", "a℀b.test", "\u00ad"} {
		if got := ASCIIHost(name); got != name {
			t.Errorf("%q gives %q", name, got)
		}
	}
}

func TestWindowsConnectTimeoutIsATimeout(t *testing.T) {
	if got := ReasonOf(&net.OpError{Op: "dial", Err: os.NewSyscallError("connectex", syscall.Errno(10060))}); got != Timeout {
		t.Error(got)
	}
}
