package schema

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"time"
)

// Times are counted from 1970: timestamps in microseconds, dates in days.
const (
	microsPerDay = 86_400_000_000
	// postgresEpoch is 2000-01-01, from which the binary forms count.
	postgresEpoch = 10_957

	firstDate      = -25_567                    // 1900-01-01
	lastDate       = 120_529                    // 2299-12-31
	firstTimestamp = -719_162 * microsPerDay    // 0001-01-01
	lastTimestamp  = 2_932_897*microsPerDay - 1 // the end of 9999
)

func clamp(n, first, last int64) (int64, Misfit) {
	if n < first || n > last {
		return min(max(n, first), last), Clamped
	}
	return n, Fits
}

func appendTimestamp(dst []byte, micros int64) ([]byte, Misfit) {
	micros, misfit := clamp(micros, firstTimestamp, lastTimestamp)
	return binary.LittleEndian.AppendUint64(dst, uint64(micros)), misfit
}

func appendDate(dst []byte, days int64) ([]byte, Misfit) {
	days, misfit := clamp(days, firstDate, lastDate)
	return binary.LittleEndian.AppendUint32(dst, uint32(days)), misfit
}

func binaryTimestamp(field []byte) int64 {
	return min(int64(binary.BigEndian.Uint64(field)), lastTimestamp) + postgresEpoch*microsPerDay
}

func binaryDate(field []byte) int64 {
	return int64(int32(binary.BigEndian.Uint32(field))) + postgresEpoch
}

func parseDate(dst, text []byte) ([]byte, Misfit) {
	days, rest, ok := readDay(text)
	if !ok || len(rest) > 0 {
		return nil, Unfit
	}
	return appendDate(dst, days)
}

// parseTimestamp reads the ISO style in UTC, which the connection pins.
func parseTimestamp(dst, text []byte) ([]byte, Misfit) {
	days, clock, ok := readDay(text)
	if ok && (days < firstTimestamp/microsPerDay || days > lastTimestamp/microsPerDay) {
		return appendTimestamp(dst, days/max(days, -days)*math.MaxInt64)
	}
	clock = bytes.TrimSuffix(clock, []byte("+00"))
	if !ok || len(clock) < 9 || len(clock) > 16 || clock[0] != ' ' || clock[3] != ':' || clock[6] != ':' {
		return nil, Unfit
	}
	hour, minute, second, micros := number(clock[1:3]), number(clock[4:6]), number(clock[7:9]), int64(0)
	if len(clock) > 9 {
		if micros = number(clock[10:]); clock[9] != '.' {
			return nil, Unfit
		}
		for range 16 - len(clock) {
			micros *= 10
		}
	}
	if hour|minute|second|micros < 0 {
		return nil, Unfit
	}
	return appendTimestamp(dst, days*microsPerDay+(hour*3600+minute*60+second)*1e6+micros)
}

// readDay reads the date at the start of text. Infinity, and any year BC, come out beyond every range.
func readDay(text []byte) (days int64, rest []byte, ok bool) {
	switch {
	case string(text) == "infinity":
		return math.MaxInt32, nil, true
	case string(text) == "-infinity", bytes.HasSuffix(text, []byte(" BC")):
		return math.MinInt32, nil, true
	}
	dash := bytes.IndexByte(text, '-')
	if dash < 4 || dash > 7 || len(text) < dash+6 || text[dash+3] != '-' {
		return 0, nil, false
	}
	year, month, day := number(text[:dash]), number(text[dash+1:dash+3]), number(text[dash+4:dash+6])
	days = time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC).Unix() / 86_400
	return days, text[dash+6:], year|month|day >= 0
}

// number reads a few digits, or gives -1.
func number(digits []byte) (n int64) {
	for _, b := range digits {
		if b-'0' > 9 {
			return -1
		}
		n = n*10 + int64(b-'0')
	}
	return n
}

func showTimestamp(field []byte, zone string) string {
	micros := int64(binary.BigEndian.Uint64(field))
	t := time.Unix(micros/1e6+postgresEpoch*86_400, micros%1e6*1e3).UTC()
	return showTime(t, t.Format(" 15:04:05.999999")+zone, micros == math.MaxInt64, micros == math.MinInt64)
}

func showDate(field []byte) string {
	days := binaryDate(field)
	return showTime(time.Unix(days*86_400, 0).UTC(), "", days-postgresEpoch == math.MaxInt32, days-postgresEpoch == math.MinInt32)
}

func showTime(t time.Time, clock string, infinity, minusInfinity bool) string {
	year := t.Year()
	switch {
	case infinity:
		return "infinity"
	case minusInfinity:
		return "-infinity"
	case year < 1:
		year, clock = 1-year, clock+" BC"
	}
	return fmt.Sprintf("%04d-%02d-%02d%s", year, t.Month(), t.Day(), clock)
}

// Before reports whether a row of a date or timestamp column lies before a UTC midnight. NULL does not.
func (v *Vector) Before(row int, midnight time.Time) bool {
	if v.nullable && v.nulls[row] == 1 {
		return false
	}
	if v.width == 4 {
		return int64(int32(binary.LittleEndian.Uint32(v.value(row))))*86_400 < midnight.Unix()
	}
	return int64(binary.LittleEndian.Uint64(v.value(row))) < midnight.UnixMicro()
}
