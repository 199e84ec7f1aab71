package otlp

import (
	"maps"
	"slices"
	"strings"
	"time"

	collectlogs "go.opentelemetry.io/proto/slim/otlp/collector/logs/v1"
	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	logs "go.opentelemetry.io/proto/slim/otlp/logs/v1"
	resource "go.opentelemetry.io/proto/slim/otlp/resource/v1"
	"google.golang.org/protobuf/proto"

	"jtop/internal/analysis/verdict"
	"jtop/internal/profile"
)

// Attributes are strings and integers, by the names of the semantic conventions.
type Attributes map[string]any

var scope = &common.InstrumentationScope{Name: "jtop"}

// valid makes text that a protocol buffer allows.
func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func anyValue(value any) *common.AnyValue {
	if number, is := value.(int); is {
		return &common.AnyValue{Value: &common.AnyValue_IntValue{IntValue: int64(number)}}
	}
	text, _ := value.(string)
	return &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: valid(text)}}
}

// list leaves out the empty ones.
func (a Attributes) list() (list []*common.KeyValue) {
	for _, key := range slices.Sorted(maps.Keys(a)) {
		if a[key] != "" {
			list = append(list, &common.KeyValue{Key: valid(key), Value: anyValue(a[key])})
		}
	}
	return list
}

func timeOf(r *profile.Recording, second int) time.Time {
	return r.Start.Add(time.Duration(second) * time.Second)
}

var severities = map[verdict.Severity]logs.SeverityNumber{
	verdict.Note:     logs.SeverityNumber_SEVERITY_NUMBER_INFO,
	verdict.Warning:  logs.SeverityNumber_SEVERITY_NUMBER_WARN,
	verdict.Critical: logs.SeverityNumber_SEVERITY_NUMBER_ERROR,
}

// EncodeFindings returns a request with one log record for each finding.
func EncodeFindings(of Attributes, r *profile.Recording, findings []verdict.Finding) proto.Message {
	var records []*logs.LogRecord
	for _, f := range findings {
		records = append(records, &logs.LogRecord{
			TimeUnixNano: uint64(timeOf(r, f.Second).UnixNano()), ObservedTimeUnixNano: uint64(time.Now().UnixNano()),
			SeverityNumber: severities[f.Severity], SeverityText: f.Severity.String(), EventName: "jtop.finding", Body: anyValue(f.Title),
			Attributes: Attributes{"jtop.rule": f.Rule, "jtop.site": f.Site, "jtop.evidence": strings.Join(f.Evidence, " "), "jtop.advice": f.Advice}.list(),
		})
	}
	return &collectlogs.ExportLogsServiceRequest{ResourceLogs: []*logs.ResourceLogs{{
		Resource: &resource.Resource{Attributes: of.list()}, ScopeLogs: []*logs.ScopeLogs{{Scope: scope, LogRecords: records}},
	}}}
}
