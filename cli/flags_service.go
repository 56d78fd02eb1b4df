package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/trawl/trawl/cli/service"
	"github.com/trawl/trawl/scraper"
)

// The placeholders that only a destination has.
const (
	jobPlaceholder  = "{job}"
	namePlaceholder = "{name}"
)

// serviceTopic is what only "serve" has: where its jobs may deliver, and how long it keeps them.
type serviceTopic struct {
	destinations []string
	keep         time.Duration

	outputs map[string]service.Output // set by apply
}

func (t *serviceTopic) define(_ *app, flags *pflag.FlagSet) {
	flags.StringArrayVar(&t.destinations, "destination", nil,
		"let jobs deliver to `NAME=OUTPUT`: a folder, a database or an s3:// URL (repeatable)")
	flags.Var(duration(&t.keep), "keep", "delete a job and its items this long after its end; never by default")
}

func (t *serviceTopic) apply(a *app, _ *plan) error {
	t.outputs = map[string]service.Output{}
	tables := a.database.tableFlags
	if len(t.destinations) > 0 && (len(tables) > 1 || strings.Contains(strings.Join(tables, ""), "=")) {
		return usage(errors.New("serve takes one --table NAME; for a table of each type of item, put {type} into it"))
	}
	hasTable := false
	for _, pair := range t.destinations {
		name, output, _ := strings.Cut(pair, "=")
		if !regexp.MustCompile(`^[\w-]+$`).MatchString(name) || output == "" || isStdout(output) {
			// It is not quoted, for it may hold a password.
			return usage(errors.New("give --destination as NAME=OUTPUT, such as files=exports/"))
		} else if t.outputs[name] != nil {
			return usage(fmt.Errorf("--destination %s is given twice", name))
		}
		newSink, isTable, err := a.destination(output)
		if err == nil {
			_, err = newSink(service.OutputJob{ID: "id", Spider: "spider"})
		}
		if err != nil {
			return usage(fmt.Errorf("--destination %s: %w", name, err))
		}
		t.outputs[name], hasTable = newSink, hasTable || isTable
	}
	if !hasTable && (a.sources["table"] == fromFlag || a.sources["key"] == fromFlag) {
		return usage(errors.New("--table and --key are for databases; add --destination NAME=postgres://…"))
	}
	return nil
}

// destination returns what makes a job's sink for an output.
func (a *app) destination(output string) (newSink service.Output, isTable bool, err error) {
	_, isOwn := a.output.schemes[schemeOf(output)]
	if !isOwn {
		if db, err := a.database.choose(output); err != nil || db.newSink != nil {
			return func(job service.OutputJob) (scraper.Sink, error) {
				options := a.database.options
				options.Table, options.Types = fillJob(strings.Join(a.database.tableFlags, ""), job), job.Types
				return db.newSink(db.address, options)
			}, true, err
		}
	}
	if !isOwn && !isPages(output) {
		if namesFolder(output) {
			output = strings.TrimSuffix(output, "/") + "/{name}-{job}.jsonl"
		} else if !strings.Contains(output, jobPlaceholder) {
			return nil, false, errors.New("jobs cannot share a file; put {job} into its name, or end a folder in /")
		}
	}
	return func(job service.OutputJob) (scraper.Sink, error) {
		own := fillJob(output, job)
		sink, err := a.newSink(own, job.Staging, job.Types)
		if isTrial := job.Staging == ""; isTrial { // which makes only the folder that all jobs share
			own = output
		}
		if fixed, _, _ := strings.Cut(own, "{"); err == nil && schemeOf(own) == "" {
			err = os.MkdirAll(filepath.Dir(fixed), 0o777)
		}
		return sink, err
	}, false, nil
}

// namesFolder reports whether an output has no format, as a folder or a bare bucket has none.
func namesFolder(output string) bool {
	file, format := splitFormat(output)
	if isS3(file) {
		_, file, _ = strings.Cut(file[len("s3://"):], "/")
	}
	return format == "" && path.Ext(file) == ""
}

// fillJob keeps only the letters and digits of a job's name, so that a caller chooses no folder, schema or format.
func fillJob(pattern string, job service.OutputJob) string {
	words := regexp.MustCompile(`[\pL\pN]+`).FindAllString(fmt.Sprintf("%.40s", job.Name), -1)
	name := cmp.Or(strings.Join(words, "_"), job.Spider)
	return strings.NewReplacer(jobPlaceholder, job.ID, namePlaceholder, name).Replace(pattern)
}
