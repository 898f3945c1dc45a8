package testserver

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// The one mailbox of a DovecotServer.
const (
	MailUser     = "alice"
	MailPassword = "secret"
)

// A DovecotServer holds one mailbox, in which message 1 is SmallMail and message
// 2 is LargeMail. Several sessions may be logged in at once.
type DovecotServer struct {
	*Process
	POP3   string // host and port; offers STLS
	POP3S  string // host and port; TLS from the start
	IMAP   string // host and port; offers STARTTLS
	CAFile string // the authority to trust, as ClientTLS does
}

// SmallMail returns message 1 as a client has it once the dot-stuffing and the
// closing ".\r\n" are removed. Its lines end in CRLF.
func SmallMail() []byte {
	return []byte("From: bob@localhost\r\nSubject: small\r\n\r\nhello\r\n")
}

// LargeMail returns message 2 in the form of SmallMail. It is over 10 MB, and
// full of lines that are a dot, begin with dots or look like a reply. The lines
// are numbered, so that a lost, doubled or misplaced piece shows.
func LargeMail() []byte {
	const size = 10 << 20
	mail := append(make([]byte, 0, size+1024), "From: bob@localhost\r\nSubject: large\r\n\r\n"...)
	block := ".\r\n..two\r\n.one " + strings.Repeat("x", 70) + "\r\n+OK " + strings.Repeat("y", 70) + "\r\n"
	block = strings.Repeat(block, 4)
	for n := 0; len(mail) < size; n++ {
		mail = fmt.Appendf(append(mail, block...), "%d\r\n", n)
	}
	return append(mail, "END\r\n"...)
}

const dovecotConfig = `base_dir = {dir}/run
state_dir = {dir}/state
log_path = {dir}/{log}
listen = 127.0.0.1
protocols = pop3 imap
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
first_valid_gid = 0
ssl_cert = <{dir}/cert.pem
ssl_key = <{dir}/key.pem
mail_location = maildir:~/Maildir
mail_fsync = never
mail_max_userip_connections = 1000
auth_failure_delay = 0
passdb {
  driver = passwd-file
  args = {dir}/passwd
}
userdb {
  driver = static
  args = uid={user} gid={group} home={dir}/mail
}
service pop3-login {
  chroot =
  service_count = 0
  inet_listener pop3 {
    port = {pop3}
  }
  inet_listener pop3s {
    port = {pop3s}
  }
}
service imap-login {
  chroot =
  service_count = 0
  inet_listener imap {
    port = {imap}
  }
  inet_listener imaps {
    port = 0
  }
}
service anvil {
  chroot =
  unix_listener anvil-auth-penalty {
    mode = 0
  }
}
`

// Dovecot starts a Dovecot 2.3 with POP3 and IMAP.
func Dovecot(t T) *DovecotServer {
	t.Helper()
	program := dovecotProgram(t)
	f, user := newFolder(t), serverAccount(t)
	s := &DovecotServer{POP3: ClosedAddr(t), POP3S: ClosedAddr(t), IMAP: ClosedAddr(t)}
	s.CAFile = writeCert(f, CertOptions{}).CAFile
	for _, name := range []string{"cur", "new", "tmp"} {
		f.mkdir("mail/Maildir/" + name)
	}
	f.write("mail/Maildir/new/1000000001.small", SmallMail())
	f.write("mail/Maildir/new/1000000002.large", LargeMail())
	f.write("passwd", []byte(MailUser+":{PLAIN}"+MailPassword+"\n"))
	f.write(outputFile, nil)
	config := f.write("dovecot.conf", []byte(strings.NewReplacer(
		"{dir}", f.dir, "{log}", outputFile, "{user}", user.name, "{group}", user.group,
		"{pop3}", Port(s.POP3), "{pop3s}", Port(s.POP3S), "{imap}", Port(s.IMAP),
	).Replace(dovecotConfig)))
	s.Process = launch(f, user, []string{s.POP3, s.POP3S, s.IMAP}, program, "-F", "-c", config)
	return s
}

// dovecotProgram finds a Dovecot that can run dovecotConfig: 2.4 changed the
// language, and Debian packages each protocol apart.
func dovecotProgram(t T) string {
	t.Helper()
	program := Program(t, "dovecot")
	version, err := exec.Command(program, "--version").Output()
	check(t, err)
	if !bytes.HasPrefix(version, []byte("2.3.")) {
		unavailable(t, fmt.Sprintf("dovecot 2.3 is needed, and %s is installed", bytes.TrimSpace(version)))
	}
	prefix := filepath.Dir(filepath.Dir(program))
	for _, protocol := range []string{"pop3", "imap"} {
		_, lib := os.Stat(filepath.Join(prefix, "lib", "dovecot", protocol))
		_, libexec := os.Stat(filepath.Join(prefix, "libexec", "dovecot", protocol))
		if lib != nil && libexec != nil {
			unavailable(t, "dovecot's "+protocol+" server is not installed")
		}
	}
	return program
}
