package web

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/web/signin"
)

func (s *Site) joinPage(v *request) (reply, error) { return s.joinView(v, nil) }

func (s *Site) joinView(v *request, problem error) (reply, error) {
	code := v.FormValue("code")
	link, err := s.signin.Peek(code)
	if refusal.NotFound.Is(err) {
		next := "If you have joined already, sign in. If not, ask for a new invitation."
		if s.config.Local {
			next = "For a new one, start “sandpit serve --open” again."
		}
		return view{
			title: "This link has been used or has run out", lead: next, status: http.StatusNotFound,
			body: linkButton("/", "Sign in", "primary"),
		}, nil
	} else if err != nil {
		return nil, err
	}
	if !link.NeedsPassword() {
		return view{title: "Your sandboxes", lead: "This link signs you in as " + link.Name + ", and works once.",
			body: v.form("/join", hidden("code", code), button("Open Sandpit", "primary"))}, nil
	}
	password := input("password").With("type", "password").With("autocomplete", "new-password").
		With("minlength", strconv.Itoa(signin.ShortestPassword)).With("maxlength", strconv.Itoa(signin.LongestPassword))
	return s.withProblem(v, problem, view{
		title: "Welcome, " + link.Name,
		lead: fmt.Sprintf("You are invited to the team “%s” as %s. Choose a password, so that you can sign in again.",
			link.Team, roleName(link.Role)),
		body: v.form(
			"/join",
			hidden("code", code),
			labelled("Your name", "",
				input("name").With("value", link.Name).With("readonly", "").With("autocomplete", "username").Start()),
			labelled("Password", fmt.Sprintf("At least %d characters. A few words will do.", signin.ShortestPassword),
				password.Start()),
			button("Join", "primary"),
		),
	}), nil
}

// withProblem shows a form again, below what was wrong with it.
func (s *Site) withProblem(v *request, problem error, form view) view {
	if problem != nil {
		text, status := s.explain(v, problem)
		form.body, form.status = page.Join(alert(text), form.body), status
	}
	return form
}

func (s *Site) join(v *request) (reply, error) {
	session, err := s.signin.Accept(v.Context(), v.FormValue("code"), v.PostFormValue("password"))
	if err != nil {
		return s.joinView(v, err)
	}
	return redirect{to: "/", cookie: s.sessionCookie(v.Request, session, signin.SessionLife)}, nil
}

func (s *Site) signInPage(v *request) (reply, error) { return s.signInView(v), nil }

func (s *Site) signInView(v *request) view {
	form := v.form(
		"/signin",
		hidden("next", ownPath(v.FormValue("next"))),
		labelled(
			"Team",
			"",
			input("team").With("value", v.FormValue("team")).With("autocapitalize", "none").
				With("autocomplete", "organization").Start(),
		),
		labelled("Your name", "",
			input("name").With("value", v.FormValue("name")).With("autocomplete", "username").Start()),
		labelled("Password", "",
			input("password").With("type", "password").With("autocomplete", "current-password").Start()),
		button("Sign in", "primary"),
		page.Quiet("New here, or forgotten your password? Ask an admin of your team for an invitation link."),
	)
	if s.config.Local {
		return view{
			title:   "Sign in",
			lead:    "Open the link that “sandpit serve --open” printed. If it is used up, start the command again.",
			body:    page.If(v.Method == http.MethodPost, form),
			actions: page.If(v.Method != http.MethodPost, page.Details("Sign in to a team", form)),
		}
	}
	return view{title: "Sign in", body: form}
}

func (s *Site) signIn(v *request) (reply, error) {
	from, _, _ := net.SplitHostPort(v.RemoteAddr)
	session, err := s.signin.SignIn(v.Context(), v.field("team"), v.field("name"), v.PostFormValue("password"), from)
	if err != nil {
		return s.withProblem(v, err, s.signInView(v)), nil
	}
	return redirect{to: v.field("next"), cookie: s.sessionCookie(v.Request, session, signin.SessionLife)}, nil
}

func (s *Site) signOut(v *request) (reply, error) {
	s.notices.Delete(v.csrf)
	return redirect{
			to:     "/signin?team=" + url.QueryEscape(v.caller.Team),
			cookie: s.sessionCookie(v.Request, "", -time.Second),
		},
		s.signin.SignOut(s.sessionSecret(v.Request))
}
