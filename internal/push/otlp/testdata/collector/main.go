// This is an OpenTelemetry Collector with the OTLP receiver, and an exporter that prints what it has decoded as
// lines of JSON.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/yamlprovider"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/xexporter"
	"go.opentelemetry.io/collector/otelcol"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/service/telemetry"
)

type printer struct {
	component.StartFunc
	component.ShutdownFunc
}

func (printer) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (printer) ConsumeProfiles(_ context.Context, profiles pprofile.Profiles) error {
	tables := profiles.Dictionary()
	for _, resource := range profiles.ResourceProfiles().All() {
		for _, profile := range resource.ScopeProfiles().At(0).Profiles().All() {
			stacks := map[string]int64{}
			for _, sample := range profile.Samples().All() {
				var stack string
				for _, location := range tables.StackTable().At(int(sample.StackIndex())).LocationIndices().All() {
					function := tables.LocationTable().At(int(location)).Lines().At(0).FunctionIndex()
					stack += tables.StringTable().At(int(tables.FunctionTable().At(int(function)).NameStrindex())) + ";"
				}
				for _, value := range sample.Values().All() {
					stacks[stack] += value
				}
				stacks[stack] += int64(sample.TimestampsUnixNano().Len()) * profile.Period()
			}
			kind := tables.StringTable().At(int(profile.PeriodType().TypeStrindex()))
			emit(map[string]any{"resource": resource.Resource().Attributes().AsRaw(), "type": kind, "stacks": stacks})
		}
	}
	return nil
}

func (printer) ConsumeLogs(_ context.Context, logs plog.Logs) error {
	for _, resource := range logs.ResourceLogs().All() {
		for _, record := range resource.ScopeLogs().At(0).LogRecords().All() {
			emit(map[string]any{"resource": resource.Resource().Attributes().AsRaw(), "body": record.Body().AsString(), "attributes": record.Attributes().AsRaw()})
		}
	}
	return nil
}

func emit(line map[string]any) {
	if err := json.NewEncoder(os.Stdout).Encode(line); err != nil {
		log.Fatal(err)
	}
}

func factories() (otelcol.Factories, error) {
	none := func() component.Config { return &struct{}{} }
	otlp := otlpreceiver.NewFactory()
	print := xexporter.NewFactory(component.MustNewType("print"), none,
		xexporter.WithProfiles(func(context.Context, exporter.Settings, component.Config) (xexporter.Profiles, error) {
			return printer{}, nil
		}, component.StabilityLevelAlpha),
		xexporter.WithLogs(func(context.Context, exporter.Settings, component.Config) (exporter.Logs, error) {
			return printer{}, nil
		}, component.StabilityLevelAlpha))
	return otelcol.Factories{
		Receivers: map[component.Type]receiver.Factory{otlp.Type(): otlp},
		Exporters: map[component.Type]exporter.Factory{print.Type(): print},
		Telemetry: telemetry.NewFactory(none),
	}, nil
}

func main() {
	settings := otelcol.CollectorSettings{Factories: factories}
	settings.ConfigProviderSettings.ResolverSettings = confmap.ResolverSettings{
		ProviderFactories: []confmap.ProviderFactory{yamlprovider.NewFactory()}, DefaultScheme: "yaml",
	}
	if err := otelcol.NewCommand(settings).Execute(); err != nil {
		log.Fatal(err)
	}
}
