package practice

import (
	"crypto/rand"
	"net/http"
)

// The one account, which the log-in page shows to every visitor.
const (
	Username = "reader"
	Password = "practice"
)

const tokenCookie, sessionCookie = "csrf", "session"

func (s *site) loginForm(w http.ResponseWriter, r *http.Request) { s.showForm(w, r, http.StatusOK, "") }

// showForm puts the same token in the form and in a cookie. A visitor keeps theirs, so that two open forms both work.
func (s *site) showForm(w http.ResponseWriter, r *http.Request, status int, problem string) {
	token := cookie(r, tokenCookie)
	if token == "" {
		token = rand.Text()
		setCookie(w, tokenCookie, token)
	}
	w.Header().Set("Cache-Control", "no-store")
	s.render(w, status, "login.html", struct{ Token, Problem, Username, Password string }{
		token, problem, Username, Password,
	})
}

func (s *site) logIn(w http.ResponseWriter, r *http.Request) {
	switch token := cookie(r, tokenCookie); {
	case token == "" || r.PostFormValue("csrf_token") != token:
		s.showForm(w, r, http.StatusForbidden, "The form's token is missing or does not match its cookie.")
	case r.PostFormValue("username") != Username || r.PostFormValue("password") != Password:
		s.showForm(w, r, http.StatusForbidden, "Wrong username or password.")
	default:
		setCookie(w, sessionCookie, s.session)
		http.Redirect(w, r, "/members", http.StatusSeeOther)
	}
}

func (s *site) members(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if cookie(r, sessionCookie) != s.session {
		http.Redirect(w, r, "/login", http.StatusFound)
		return
	}
	type offer struct {
		Book
		Offer float64
	}
	var offers []offer
	for _, book := range s.where(func(b Book) bool { return b.ID%100 == 0 }) {
		offers = append(offers, offer{book, book.Price - 2})
	}
	s.render(w, http.StatusOK, "members.html", offers)
}

func cookie(r *http.Request, name string) string {
	if c, err := r.Cookie(name); err == nil {
		return c.Value
	}
	return ""
}

func setCookie(w http.ResponseWriter, name, value string) {
	http.SetCookie(w, &http.Cookie{Name: name, Value: value, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
}
