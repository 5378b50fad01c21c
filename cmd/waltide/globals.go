package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/internal/fault"
	"github.com/waltide/waltide/internal/pipeline"
)

const defaultConfig = "waltide.yaml"

// globals are the flags of every command. A flag wins over its variable, and both over the file.
type globals struct {
	config, source, clickhouse, name string
	tables                           []string
	logFormat, logLevel              string
}

func (g *globals) register(flags *pflag.FlagSet) {
	flags.StringVar(&g.config, "config", "", "the config file (WALTIDE_CONFIG; default ./"+defaultConfig+")")
	flags.StringVar(&g.source, "source", "", "the PostgreSQL URL (WALTIDE_SOURCE)")
	flags.StringVar(&g.clickhouse, "clickhouse", "", "the ClickHouse URL (WALTIDE_CLICKHOUSE)")
	flags.StringVar(&g.name, "name", "", "the pipeline's name (WALTIDE_NAME; default waltide)")
	flags.StringArrayVar(&g.tables, "table", nil, "a table to mirror besides the config's, or schema.*; may be repeated")
	flags.StringVar(&g.logFormat, "log-format", "", "console or json (WALTIDE_LOG_FORMAT; default console)")
	flags.StringVar(&g.logLevel, "log-level", "", "debug, info, warn or error (WALTIDE_LOG_LEVEL; default info)")
}

func (g *globals) configPath() (path string, given bool) {
	path = cmp.Or(g.config, os.Getenv("WALTIDE_CONFIG"))
	return cmp.Or(path, defaultConfig), path != ""
}

// load reads the config. The default file need not exist if the servers are given otherwise.
func (g *globals) load() (*config.Config, error) {
	path, given := g.configPath()
	cfg, err := config.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		if given || cmp.Or(g.clickhouse, os.Getenv("WALTIDE_CLICKHOUSE")) == "" {
			return nil, fault.New("there is no config file %s", path).WithFix("write one with `waltide init --source URL --clickhouse URL`, or pass --config")
		}
		cfg, err = config.Default(), nil
	}
	if err != nil {
		return nil, err
	}
	return cfg, g.apply(cfg)
}

// apply lays the flags and variables over a config, and validates the result.
func (g *globals) apply(cfg *config.Config) error {
	cfg.Source = cmp.Or(g.source, os.Getenv("WALTIDE_SOURCE"), cfg.Source)
	cfg.ClickHouse = cmp.Or(g.clickhouse, os.Getenv("WALTIDE_CLICKHOUSE"), cfg.ClickHouse)
	cfg.Name = cmp.Or(g.name, os.Getenv("WALTIDE_NAME"), cfg.Name)
	names, err := parseTables(g.tables)
	if err != nil {
		return err
	}
	for _, name := range names {
		if _, listed := cfg.Table(name); !listed {
			cfg.Tables = append(cfg.Tables, config.Table{Name: name})
		}
	}
	return cfg.Validate()
}

func parseTables(texts []string) ([]config.TableName, error) {
	names := make([]config.TableName, len(texts))
	for i, text := range texts {
		if err := names[i].UnmarshalText([]byte(text)); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// open loads the config and makes its pipeline. The caller closes it.
func (g *globals) open(ctx context.Context) (*pipeline.Pipeline, error) {
	cfg, err := g.load()
	if err != nil {
		return nil, err
	}
	return g.openConfig(ctx, cfg)
}

// withPipeline makes a command's body of a function that needs the pipeline.
func (g *globals) withPipeline(run func(*cobra.Command, *pipeline.Pipeline, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		p, err := g.open(cmd.Context())
		if err != nil {
			return err
		}
		defer p.Close()
		return run(cmd, p, args)
	}
}

func (g *globals) openConfig(ctx context.Context, cfg *config.Config) (*pipeline.Pipeline, error) {
	log, err := g.logger()
	if err != nil {
		return nil, err
	}
	return pipeline.Open(ctx, cfg, log)
}

func (g *globals) logger() (*zap.Logger, error) {
	level, err := zapcore.ParseLevel(cmp.Or(g.logLevel, os.Getenv("WALTIDE_LOG_LEVEL"), "info"))
	if err != nil {
		return nil, fault.New("%s", err).WithFix("use debug, info, warn or error")
	}
	fields := zap.NewProductionEncoderConfig()
	fields.EncodeTime, fields.EncodeDuration = zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	var encoder zapcore.Encoder
	switch format := strings.ToLower(cmp.Or(g.logFormat, os.Getenv("WALTIDE_LOG_FORMAT"), "console")); format {
	case "json":
		encoder = zapcore.NewJSONEncoder(fields)
	case "console":
		encoder = zapcore.NewConsoleEncoder(fields)
	default:
		return nil, fault.New("%q is not a log format", format).WithFix("use console or json")
	}
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), level)), nil
}
