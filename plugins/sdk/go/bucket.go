package millrace

import (
	"reflect"
	"slices"
	"time"
	"unsafe"
)

// Bucket makes a field of an aggregator's key a time bucket, which lets a reset or retention cover a range of time.
type Bucket struct {
	// Key is a time.Time or Null[time.Time] field of the key. [Groups.At] moves it to the start of its bucket.
	Key string
	// Source is the field of the input row that the time comes from.
	Source string
	Grain  Grain
	// Zone is where buckets begin; nil means UTC. To load one, import time/tzdata, since a plugin has no files.
	// A timestamp or date is on a wall clock already, and is cut as it stands.
	Zone *time.Location
}

// Bucket declares the aggregator's time bucket.
func (s *Step) Bucket(bucket Bucket) {
	s.bucket = &bucket
}

// Grain is the length of a time bucket. Weeks begin on Monday.
type Grain string

// The grains.
const (
	Second  Grain = "second"
	Minute  Grain = "minute"
	Hour    Grain = "hour"
	Day     Grain = "day"
	Week    Grain = "week"
	Month   Grain = "month"
	Quarter Grain = "quarter"
	Year    Grain = "year"
)

var grains = []Grain{Second, Minute, Hour, Day, Week, Month, Quarter, Year}

// Truncate returns the start of the bucket that t is in, on the clocks of t's location.
func (g Grain) Truncate(t time.Time) time.Time {
	if !t.Before(Infinity) || !t.After(NegativeInfinity) {
		return t
	}
	switch g {
	case Second:
		return rewind(t, 1)
	case Minute:
		return rewind(t, 60)
	case Hour:
		return rewind(t, 60*60)
	}
	year, month, day := t.Date()
	switch g {
	case Week:
		day -= (int(t.Weekday()) + 6) % 7
	case Month:
		day = 1
	case Quarter:
		month, day = month-(month-1)%3, 1
	case Year:
		month, day = time.January, 1
	}
	return startOfDay(time.Date(year, month, day, 0, 0, 0, 0, time.UTC), t.Location())
}

// rewind keeps t's offset, so that an hour which the clocks repeat makes two buckets.
func rewind(t time.Time, seconds int64) time.Time {
	_, offset := t.Zone()
	return time.Unix(floorDiv(t.Unix()+int64(offset), seconds)*seconds-int64(offset), 0).In(t.Location())
}

// startOfDay returns the first instant of a day, even where the clocks skip or repeat its midnight.
func startOfDay(midnight time.Time, zone *time.Location) time.Time {
	for within := midnight.Add(-24 * time.Hour).In(zone); ; {
		_, offset := within.Zone()
		begins, ends := within.ZoneBounds()
		start := midnight.Add(-time.Duration(offset) * time.Second).In(zone)
		switch {
		case !begins.IsZero() && start.Before(begins):
			return begins
		case ends.IsZero() || start.Before(ends) || !ends.After(within):
			return start
		}
		within = ends
	}
}

// wallClock returns the time in UTC that reads as t does on its own clocks.
func wallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.Add(time.Duration(offset) * time.Second).UTC()
}

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

// planBucket puts the declared bucket in the plan, and returns what truncates a key; or nil if there is none.
func (s *Step) planBucket(keys []*member) func(key unsafe.Pointer) {
	if s.bucket == nil {
		return nil
	}
	key, source := s.member(keys, s.bucket.Key), s.member(s.reads, s.bucket.Source)
	grain, zone := s.bucket.Grain, s.bucket.Zone
	if key == nil || source == nil {
		return nil
	}
	if !slices.Contains(grains, grain) {
		s.problem("`%s` is not a grain; %s", grain, listed(grains, func(g Grain) string { return string(g) }))
	}
	for _, m := range []*member{key, source} {
		if m.goType != reflect.TypeFor[time.Time]() && m.goType != reflect.TypeFor[Null[time.Time]]() {
			s.problem("%s must be a time.Time or a millrace.Null[time.Time] to make a time bucket", m.goName)
			return nil
		}
	}
	if zone == nil {
		zone = time.UTC
	}
	s.plan.time = []string{key.columns[0], string(grain), zone.String(), source.columns[0]}
	sourceType := s.TypeOf(source.columns[0])
	if key.columnTypes == nil {
		key.columnTypes = []string{sourceType}
	}
	if sourceType != "timestamptz" {
		zone = time.UTC
	}
	return func(at unsafe.Pointer) {
		// A Null starts with its value, so this finds the time in both types.
		t := (*time.Time)(unsafe.Add(at, key.offset))
		*t = grain.Truncate(t.In(zone))
	}
}
