package service

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

// A DeliveryState is where a webhook stands.
type DeliveryState string

// The states of a delivery.
const (
	Pending     DeliveryState = "pending"
	Delivered   DeliveryState = "delivered"
	Undelivered DeliveryState = "failed"
)

// A Delivery is the calls of a job's webhook. It is stored with the job's end, so a restart loses none.
type Delivery struct {
	State    DeliveryState `json:"state"`
	Attempts int           `json:"attempts"`
	Last     time.Time     `json:"last,omitzero"`
	Next     time.Time     `json:"next,omitzero"`
	Status   int           `json:"status,omitempty"` // of the last answer
	Error    string        `json:"error,omitempty"`
}

func (d *Delivery) isPending() bool { return d != nil && d.State == Pending }

// The waits between attempts are 5 s, 15 s, 45 s and so on, and come to nearly 14 hours.
const (
	firstWait    = 5 * time.Second
	waitFactor   = 3
	maxAttempts  = 10
	attemptTime  = 15 * time.Second
	maxNotifying = 16
)

// after returns the delivery after one more attempt.
func (d Delivery) after(status int, err error) *Delivery {
	d = Delivery{State: Delivered, Attempts: d.Attempts + 1, Last: time.Now().UTC(), Status: status}
	if err == nil {
		return &d
	}
	d.State, d.Error = Undelivered, clip(weburl.HideSecrets(err.Error()))
	if d.Attempts < maxAttempts && status != http.StatusGone && !isGuarded(err) {
		wait := firstWait
		for range d.Attempts - 1 {
			wait *= waitFactor
		}
		d.State, d.Next = Pending, d.Last.Add(wait)
	}
	return &d
}

// isGuarded reports whether the address guard has refused a request.
func isGuarded(err error) bool {
	download, ok := errors.AsType[*spider.DownloadError](err)
	return ok && download.Cause == "private address"
}

func checkWebhook(url string) error {
	if _, err := weburl.Typed(url); url != "" && (err != nil || !strings.Contains(url, "://")) {
		return invalid("webhook", "webhook must be an http:// or https:// URL")
	}
	return nil
}

// notifyDue begins the attempts whose time has come. It needs the service's lock.
func (s *Service) notifyDue() {
	s.outbox = slices.DeleteFunc(s.outbox, func(j *job) bool {
		return s.byID[j.id] == nil || j.record == nil || !j.record.Job.Delivery.isPending()
	})
	now := time.Now()
	for _, j := range s.outbox {
		delivery := j.record.Job.Delivery
		isDue := !now.Before(delivery.Next) || now.Before(delivery.Last) // or the clock was set back
		if !isDue || j.notifying || s.notifying == maxNotifying || s.isClosing() {
			continue
		}
		j.notifying, s.notifying = true, s.notifying+1
		job := j.record.Job
		s.runs.Go(func() {
			status, err := s.notify(job)
			s.mu.Lock()
			defer s.mu.Unlock()
			j.notifying, s.notifying = false, s.notifying-1
			isCurrent := s.byID[j.id] != nil && j.record != nil && j.record.Job.Delivery == delivery
			if isCurrent && (err == nil || !s.isClosing()) {
				if j.record.Job.Delivery = delivery.after(status, err); err != nil {
					s.log.Warn("a webhook was not delivered", "job", j.id, "error", j.record.Job.Delivery.Error)
				}
				s.settle(j)
			}
			s.notifyDue()
		})
	}
}

// notify posts a job to its webhook, signed as Standard Webhooks says. The call passes the address guard as any
// download does, follows no redirect, and has none of the server's headers, cookies or credentials.
func (s *Service) notify(job Job) (status int, err error) {
	req := spider.Request{Method: http.MethodPost, URL: job.Webhook}
	if req.Body, err = json.Marshal(job.shown()); err != nil {
		return 0, err
	}
	id, now := fmt.Sprintf("%s_%d", job.ID, job.Ended.UnixMilli()), strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, signingKey(s.config.WebhookSecret))
	fmt.Fprintf(mac, "%s.%s.%s", id, now, req.Body)
	req.Header = http.Header{
		"Content-Type": {"application/json"}, "Webhook-Id": {id}, "Webhook-Timestamp": {now},
		"Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))},
	}
	for status := http.StatusMultipleChoices; status < 600; status++ {
		req.AcceptStatus = append(req.AcceptStatus, status)
	}

	own := s.config.Engine
	config := engine.Config{
		HTTP: own.HTTP, AllowPrivate: own.AllowPrivate, IgnoreRobots: true, Retries: engine.None,
	}
	ctx, cancel := context.WithTimeoutCause(s.closing, attemptTime, fmt.Errorf("no answer in %v", attemptTime))
	defer cancel()
	err = withFetch(ctx, config, func(ctx context.Context) error {
		res, err := spider.Fetch(ctx, req)
		if res != nil {
			status = res.Status
		}
		return withoutRequest(err) // whose path may be a secret
	})
	if status/100 == 2 {
		return status, nil
	} else if status != 0 {
		err = &spider.StatusError{Status: status}
	}
	return status, err
}

const secretPrefix = "whsec_"

// signingKey returns the key that a secret stands for, or none if it is not well formed.
func signingKey(secret string) []byte {
	encoded, isEncoded := strings.CutPrefix(secret, secretPrefix)
	if !isEncoded {
		return []byte(secret)
	}
	if key, err := base64.StdEncoding.DecodeString(encoded); err == nil {
		return key
	}
	return nil
}

// webhookSecret returns the folder's own secret, which it makes the first time.
func (f *folder) webhookSecret() (string, error) {
	path := filepath.Join(f.path, "webhook-secret")
	secret, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		key := make([]byte, sha256.Size)
		rand.Read(key)
		if secret, err = base64.StdEncoding.AppendEncode([]byte(secretPrefix), key), nil; f.isDurable() {
			err = replaceFile(path, secret)
		}
	}
	return string(secret), err
}
