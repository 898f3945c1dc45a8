package setting

import (
	"encoding"
	"fmt"
	"math"
	"net/netip"
	"reflect"
	"regexp"
	"strconv"
	"time"

	"github.com/alecthomas/units"
	promconfig "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"
)

func isScalar(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Struct:
		return t == reflect.TypeFor[*regexp.Regexp]() || t == reflect.TypeFor[promconfig.URL]() || reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
	case reflect.Slice, reflect.Map, reflect.Interface:
		return false
	default:
		return true
	}
}

func (d *decoder) scalar(n *yaml.Node, v reflect.Value, name string) {
	var err error
	var want string
	switch p := v.Addr().Interface().(type) {
	case **regexp.Regexp:
		*p = d.pattern(n, name)
	case *time.Duration:
		*p, err = parseDuration(n.Value)
		want = "a duration such as 500ms, 15s or 2m"
	case *units.Base2Bytes:
		*p, err = parseSize(n.Value)
		want = "a size such as 512KB or 10MB"
	case *netip.Addr:
		err, want = p.UnmarshalText([]byte(n.Value)), "an IP address"
	case *promconfig.TLSVersion:
		err, want = n.Decode(p), "TLS10, TLS11, TLS12 or TLS13"
	case *bool:
		err, want = n.Decode(p), "true or false"
	case *int:
		*p, err = parseInt(n)
		want = "a whole number"
	case *float64:
		err, want = n.Decode(p), "a number"
		if math.IsNaN(*p) || math.IsInf(*p, 0) {
			err = strconv.ErrRange
		}
	case encoding.TextUnmarshaler:
		if err := p.UnmarshalText([]byte(n.Value)); err != nil {
			d.errorf(n.Line, "%s: %v", name, err)
		}
	default: // text and URLs may be secret, so they are not quoted
		if n.Decode(p) != nil {
			d.errorf(n.Line, "%s is not valid", name)
		} else if _, secret := p.(*promconfig.Secret); secret && variable.MatchString(n.Value) {
			d.warnf(n.Line, "%s is sent as written: axle does not put variables in the place of ${…}", name)
		}
	}
	if err != nil {
		d.errorf(n.Line, "%s must be %s, not %s", name, want, quoted(n))
	}
}

var variable = regexp.MustCompile(`^\$\{\w+\}$`)

func quoted(n *yaml.Node) string {
	if n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		return fmt.Sprintf("the quoted text %.40q", n.Value)
	}
	return fmt.Sprintf("%.40q", n.Value)
}

// parseInt refuses a fraction, which the library would cut off.
func parseInt(n *yaml.Node) (int, error) {
	var f float64
	if err := n.Decode(&f); err != nil {
		return 0, err
	}
	if f != math.Trunc(f) || math.Abs(f) > math.MaxInt32 {
		return 0, strconv.ErrRange
	}
	return int(f), nil
}

// parseDuration reads Go's form, which has fractions, and Prometheus's, which has days.
func parseDuration(s string) (time.Duration, error) {
	if d, err := time.ParseDuration(s); err == nil && d >= 0 {
		return d, nil
	}
	d, err := model.ParseDuration(s)
	return time.Duration(d), err
}

func parseSize(s string) (units.Base2Bytes, error) {
	if n, err := strconv.ParseInt(s, 10, 64); err == nil {
		return units.Base2Bytes(n), nil
	}
	return units.ParseBase2Bytes(s)
}
