package service

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/site"
)

// hooked makes a job of the shop with a webhook, and returns how to get it.
func (b *bubble) hooked(hook http.HandlerFunc) (job func() Job) {
	b.set(func() { b.hook = hook })
	id := answer[Job](b, http.StatusCreated, http.MethodPost, "/api/jobs", shopOrder+`, "webhook": "http://127.0.0.1/hook"}`).ID
	return func() Job {
		synctest.Wait()
		return answer[Job](b, http.StatusOK, http.MethodGet, "/api/jobs/"+id, "")
	}
}

func TestAWebhookIsSignedAndRetriedAcrossRestarts(t *testing.T) {
	t.Parallel()
	inBubble(t, t.TempDir(), func(t *testing.T, b *bubble) {
		b.config.Engine.Header = http.Header{"X-Key": {"secret"}}
		b.restart(0)
		secret := answer[about](b, http.StatusOK, http.MethodGet, "/api/server", "").WebhookSecret
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
		require.NoError(t, err)
		require.Len(t, key, 32)

		begin, statuses := time.Now(), []int{500, 429, 302, 503, 204}
		var calls []time.Duration
		ids := map[string]bool{}
		job := b.hooked(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			mac := hmac.New(sha256.New, key)
			fmt.Fprintf(mac, "%s.%d.%s", r.Header.Get("Webhook-Id"), time.Now().Unix(), body)
			assert.Equal(t, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)), r.Header.Get("Webhook-Signature"))
			assert.Empty(t, r.Header.Get("X-Key"))
			var ended Job
			assert.NoError(t, json.Unmarshal(body, &ended))
			assert.Equal(t, "shop finished 2", fmt.Sprint(ended.Name, " ", ended.State, " ", ended.Items))
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(statuses[len(calls)])
			b.set(func() { calls, ids[r.Header.Get("Webhook-Id")] = append(calls, time.Since(begin)/time.Second), true })
		})
		time.Sleep(10 * time.Second)
		pending := job().Delivery
		assert.Equal(t, "pending 2 429 15s", fmt.Sprint(pending.State, " ", pending.Attempts, pending.Status, pending.Next.Sub(pending.Last)))

		b.restart(90 * time.Second)
		time.Sleep(5 * time.Minute)
		b.restart(0)
		assert.Equal(t, &Delivery{State: Delivered, Attempts: 5, Last: begin.Add(280 * time.Second).UTC(), Status: 204}, job().Delivery)
		assert.Equal(t, []time.Duration{0, 5, 100, 145, 280}, calls)
		assert.Len(t, ids, 1)
	})
}

func TestAWebhookThatNeverAnswersIsGivenUp(t *testing.T) {
	t.Parallel()
	inBubble(t, t.TempDir(), func(t *testing.T, b *bubble) {
		job := b.hooked(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		synctest.Wait()
		b.restart(0)
		assert.Zero(t, job().Delivery.Attempts, "a shutdown costs no attempt")
		for range maxAttempts {
			assert.Equal(t, Pending, job().Delivery.State)
			time.Sleep(attemptTime + time.Second)
			b.restart(12 * time.Hour)
		}
		assert.Equal(t, Undelivered, job().Delivery.State)
		assert.Equal(t, "no answer in 15s", job().Delivery.Error)
	})
}

func TestAWebhookPassesTheAddressGuard(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer receiver.Close()
	for allow, want := range map[string]DeliveryState{"127.0.0.1:1": Undelivered, receiver.Listener.Addr().String(): Delivered} {
		config := Config{Spiders: []spider.Recipe{site.Recipe{}}, Token: "test-token"}
		config.Engine.HTTP.Allow, config.Engine.Download = []string{allow}, append(config.Engine.Download, stallingSite)
		s, err := New(config)
		require.NoError(t, err)
		b, before := &bubble{t: t, s: s}, calls.Load()
		body := fmt.Sprintf(`{"args": {"url": "http://127.0.0.1/broken"}, "webhook": %q}`, receiver.URL)
		job := answer[Job](b, http.StatusCreated, http.MethodPost, "/api/jobs", body)
		for job.Delivery == nil || job.Delivery.Attempts == 0 {
			time.Sleep(time.Millisecond)
			job = answer[Job](b, http.StatusOK, http.MethodGet, "/api/jobs/"+job.ID, "")
		}
		assert.Equal(t, want, job.Delivery.State, job.Delivery.Error)
		assert.Equal(t, want == Delivered, calls.Load() > before)
		assert.Equal(t, "lost_pages", job.Warnings[0].Kind)
		require.NoError(t, s.Close())
	}
}
