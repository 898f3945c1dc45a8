package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/axle/axle/disk"
)

const logFile = "readings.log"

type reading struct {
	Time   time.Time `json:"time"`
	Device string    `json:"device"`
	Value  int       `json:"value"`
}

// store keeps readings as lines of JSON. A crash may tear the last line, which
// then does not parse, and which readers skip. Only the lane calls its methods.
type store struct {
	files disk.FS
	// sound means that the log's name is durable, and its last line whole.
	sound bool
}

// append returns nil once the reading would outlast a power cut.
func (s *store) append(r reading) error {
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if !s.sound {
		line = append([]byte{'\n'}, line...) // which ends a torn line
	}
	err = s.sync(logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, append(line, '\n'))
	if err == nil && !s.sound {
		err = s.sync(".", os.O_RDONLY, nil) // A new file is lost with its folder's entry.
	}
	s.sound = err == nil
	return err
}

// sync writes b, if there is any, and makes the file or folder durable.
func (s *store) sync(name string, flag int, b []byte) error {
	f, err := s.files.OpenFile(name, flag, 0o644)
	if err != nil {
		return err
	}
	if len(b) > 0 {
		_, err = f.Write(b)
	}
	return errors.Join(err, f.Sync(), f.Close())
}

// archive sets the log aside under a name that is free, since a clock that was
// set back can bring a day round again.
func (s *store) archive(day string) error {
	for n := 1; ; n++ {
		name := fmt.Sprintf("readings-%s.%d.log", day, n)
		switch _, err := s.files.Stat(name); {
		case errors.Is(err, fs.ErrNotExist):
			s.sound = false
			return s.files.Rename(logFile, name)
		case err != nil:
			return err
		}
	}
}
