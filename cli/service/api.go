package service

import (
	"net/http"
	"os"

	"github.com/trawl/trawl/internal/version"
)

// about is what the dashboard needs to know of its server.
type about struct {
	Version    string `json:"version"`
	Single     bool   `json:"single"` // it shows one crawl, and takes no jobs
	Durable    bool   `json:"durable"`
	MaxRunning int    `json:"max_running"`

	Formats       []string `json:"formats,omitempty"`
	Outputs       []string `json:"outputs,omitempty"`
	Render        bool     `json:"render,omitempty"`
	SpiderFiles   bool     `json:"spider_files,omitempty"`
	Suggest       bool     `json:"suggest,omitempty"`
	PerHost       int      `json:"per_host,omitempty"`
	Delay         Duration `json:"delay,omitempty"`
	Keep          Duration `json:"keep,omitempty"`
	WebhookSecret string   `json:"webhook_secret,omitempty"`
}

// A view is all that the dashboard shows of a job.
type view struct {
	Job Job `json:"job"`
	report
}

func (s *Service) routes() *router {
	rt := newRouter(s.config.Token)
	rt.handle("GET /api/server", s.getServer)
	rt.handle("GET /api/spiders", s.listSpiders)
	rt.handle("GET /metrics", s.getMetrics)
	rt.handle("GET /api/openapi.json", getOpenAPI)
	rt.handle("POST /api/scrape", s.postScrape)
	rt.handle("POST /api/suggest", s.postSuggest)

	rt.handle("GET /api/jobs", s.listJobs, listParameters()...)
	rt.handle("POST /api/jobs", s.postJob)
	rt.handle("GET /api/jobs/{id}", s.getJob)
	rt.handle("DELETE /api/jobs/{id}", s.deleteJob)
	rt.handle("GET /api/jobs/{id}/view", s.getView)
	rt.handle("GET /api/jobs/{id}/items", s.streaming(func(j *job) *lines { return j.items }), lineParameters()...)
	rt.handle("GET /api/jobs/{id}/failed", s.streaming(func(j *job) *lines { return j.failures }), lineParameters()...)
	rt.handle("POST /api/jobs/{id}/pause", s.steering(s.pause))
	rt.handle("POST /api/jobs/{id}/resume", s.steering(s.resume))
	rt.handle("POST /api/jobs/{id}/stop", s.steering(s.stop))
	rt.handle("POST /api/jobs/{id}/retry", s.steering(s.retry))
	rt.handle("POST /api/jobs/{id}/again", s.postAgain)

	rt.handle("GET /api/schedules", s.listSchedules)
	rt.handle("POST /api/schedules", s.postSchedule)
	rt.handle("GET /api/schedules/{id}", s.showing(func(*schedule) error { return nil }))
	rt.handle("PUT /api/schedules/{id}", s.putSchedule)
	rt.handle("DELETE /api/schedules/{id}", s.deleteSchedule)
	rt.handle("GET /api/schedules/{id}/runs", s.listRuns, "offset", "limit")
	rt.handle("POST /api/schedules/{id}/pause", s.showing(s.pausing(true)))
	rt.handle("POST /api/schedules/{id}/resume", s.showing(s.pausing(false)))
	rt.handle("POST /api/schedules/{id}/run", s.postRun)
	return rt
}

func (s *Service) getServer(w http.ResponseWriter, _ *http.Request) error {
	c := &s.config
	_, hasSite := c.site()
	return reply(w, http.StatusOK, about{
		Version: version.Number, Durable: s.folder.isDurable(), MaxRunning: c.MaxRunning,
		Formats: formatNames(c.Formats), Outputs: c.outputs(), Render: c.Engine.Render.Browser != nil,
		PerHost: c.Engine.WithDefaults().PerHost, Delay: Duration(c.Engine.Delay), Keep: Duration(c.Keep),
		SpiderFiles: hasSite, Suggest: hasSite, WebhookSecret: c.WebhookSecret,
	})
}

func errClosing() error { return refuse(http.StatusServiceUnavailable, "the server is shutting down") }

// locked runs do under the service's lock. Nothing is written to a caller meanwhile, for that may be slow.
func (s *Service) locked(do func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isClosing() {
		return errClosing()
	}
	return do()
}

// withJob is locked, for the job that a request names.
func (s *Service) withJob(r *http.Request, do func(*job) error) error {
	return s.locked(func() error {
		if j := s.byID[r.PathValue("id")]; j != nil {
			return do(j)
		}
		return refuse(http.StatusNotFound, "there is no job %q", r.PathValue("id"))
	})
}

func (s *Service) listSpiders(w http.ResponseWriter, _ *http.Request) error {
	type param struct {
		Name     string `json:"name"`
		Type     string `json:"type"`
		Help     string `json:"help,omitempty"`
		Default  string `json:"default,omitempty"`
		Required bool   `json:"required"`
	}
	type entry struct {
		Name string  `json:"name"`
		Args []param `json:"args"`
	}
	var list []entry
	for _, recipe := range s.config.Spiders {
		e := entry{Name: recipe.Name(), Args: []param{}}
		for _, p := range recipe.Params() {
			if p.Env == "" {
				e.Args = append(e.Args, param{p.Name, p.Type, p.Help, p.Default, p.Required})
			}
		}
		list = append(list, e)
	}
	return reply(w, http.StatusOK, list)
}

func (s *Service) postJob(w http.ResponseWriter, r *http.Request) error {
	o, err := readBody[order](w, r, orderExample)
	if err != nil {
		return err
	}
	return s.place(w, o, "")
}

func (s *Service) postAgain(w http.ResponseWriter, r *http.Request) error {
	found, err := s.findRecord(r)
	if err != nil {
		return err
	} else if found.Redacted {
		return refuse(http.StatusConflict, "the job's passwords were removed when it ended; send it anew")
	}
	return s.place(w, found.Job.order(), "../../")
}

// place makes the job that an order asks for.
func (s *Service) place(w http.ResponseWriter, o order, toRoot string) error {
	accepted, err := s.config.accept(o)
	if err != nil {
		return err
	}
	return s.creating(w, toRoot, func() (*job, error) { return s.add(&record{Job: accepted}) })
}

// creating answers with the job that add makes under the lock. Its address is relative, by the way from the call's
// folder to /api, for the service may be mounted under a prefix.
func (s *Service) creating(w http.ResponseWriter, toRoot string, add func() (*job, error)) error {
	var made record
	err := s.locked(func() error {
		j, err := add()
		if err == nil {
			made, err = s.recordOf(j)
		}
		return err
	})
	if err != nil {
		return err
	}
	w.Header().Set("Location", toRoot+"jobs/"+made.Job.ID)
	return reply(w, http.StatusCreated, made.Job.shown())
}

func (s *Service) findRecord(r *http.Request) (found record, err error) {
	err = s.withJob(r, func(j *job) error { found, err = s.recordOf(j); return err })
	return found, err
}

func (s *Service) getJob(w http.ResponseWriter, r *http.Request) error {
	found, err := s.findRecord(r)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, found.Job.shown())
}

func (s *Service) getView(w http.ResponseWriter, r *http.Request) error {
	var found record
	err := s.withJob(r, func(j *job) (err error) {
		if found, err = s.recordOf(j); j.run != nil {
			found.Report = j.run.monitor.report()
		}
		return err
	})
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, view{found.Job.shown(), found.Report})
}

// steering returns a call that changes a job and answers with it. If the job is stopping, it waits for that.
func (s *Service) steering(steer func(*job) error) call {
	return func(w http.ResponseWriter, r *http.Request) error {
		var stopped chan struct{}
		err := s.withJob(r, func(j *job) error {
			err := steer(j)
			if j.run != nil && j.record.Stopping {
				stopped = j.run.done
			}
			return err
		})
		if err != nil {
			return err
		}
		if stopped != nil {
			select {
			case <-stopped:
			case <-r.Context().Done():
			}
		}
		return s.getJob(w, r)
	}
}

func (s *Service) deleteJob(w http.ResponseWriter, r *http.Request) error {
	var dir string
	if err := s.withJob(r, func(j *job) error { dir = j.dir; return s.forget(j) }); err != nil {
		return err
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
