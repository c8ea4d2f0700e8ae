package price

import (
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/internal/testenv"
)

func standard(provider, model string, prompt int64, date string) Rates {
	at, _ := time.Parse(time.DateOnly, date)
	rates, _ := Find(provider, model, nil).Rates(Standard, prompt, at)
	return rates
}

func TestEveryRowCanBeRead(t *testing.T) {
	for line := range strings.Lines(table) {
		if fields := strings.Fields(line); line[0] == '\t' {
			for _, field := range fields[2:] {
				if n, err := strconv.ParseFloat(field, 64); err != nil || n < 0 || len(fields) != 9 {
					t.Errorf("%q", line)
				}
			}
		}
	}
}

func TestListPrices(t *testing.T) {
	for _, c := range []struct {
		model, date      string
		prompt           int64
		input, cacheRead float64
	}{
		{"claude-sonnet-5-5", "2026-12-01", 1, 2, 0.1},
		{"claude-sonnet-5-6", "2026-12-01", 1, 2, 0.1},
		{"claude-sonnet-5", "2026-12-01", 1, 2, 0.2},
		{"claude-3-5-sonnet-20241022", "2026-12-01", 1, 3, 0.3},
		{"gemini-3.5-flash-lite", "2026-12-01", 1, 0.3, 0.03},
		{"gemini-3.5-flash", "2026-12-01", 1, 1.5, 0.15},
		{"gemini-3.1-flash-lite", "2026-12-01", 1, 0.25, 0.025},
		{"gemini-2.5-flash-lite", "2026-12-01", 1, 0.1, 0.01},
		{"gemini-3.1-pro-preview-customtools", "2026-12-01", 200_000, 2, 0.2},
		{"models/gemini-3.1-pro-preview", "2026-12-01", 200_001, 4, 0.4},
		{"gemini-3.8-flash", "2026-12-31", 1, 0.75, 0.075},
		{"gemini-3.8-flash", "2027-01-01", 1, 1.5, 0.15},
		{"gpt-4o-2024-08-06", "2026-12-01", 1, 2.5, 1.25},
		{"gpt-4o-2024-05-13", "2026-12-01", 1, 5, 5},
		// What isn't listed is unknown, however like a listed name it is.
		{"gemini-3.8-flash-image", "2026-12-01", 1, 0, 0},
		{"gemini-2.5-flash-image", "2026-12-01", 1, 0, 0},
		{"claude-opus-5-9", "2026-12-01", 1, 0, 0},
		{"ft:gpt-4o:acme", "2026-12-01", 1, 0, 0},
	} {
		if got := standard("", c.model, c.prompt, c.date); got.Input != c.input || got.CacheRead != c.cacheRead {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestCodexsModelsHavePrices(t *testing.T) {
	for model := range strings.FieldsSeq(`gpt-6.3-astra gpt-6.2-sol gpt-6.2-astra gpt-6-astra gpt-6.1-sol gpt-6.1-terra gpt-6-sol
		gpt-6-luna gpt-5.6-sol gpt-5.6-terra gpt-5.6-luna gpt-daybreak-blue-latest gpt-daybreak-red-latest gpt-5.5`) {
		if !Find("openai", model, nil).Known() {
			t.Errorf("%s has none", model)
		}
	}
}

func TestPricesAgreeWithPis(t *testing.T) {
	checked := 0
	for _, provider := range []string{"anthropic", "openai"} {
		text, err := os.ReadFile(testenv.NodeModule(t, "agents", "@earendil-works/pi-ai/dist/providers/data", provider+".json"))
		if err != nil {
			t.Fatal(err)
		}
		var byAPI map[string]map[string]struct {
			ID   string
			Cost struct{ Input, Output, CacheRead float64 }
		}
		if err := json.Unmarshal(text, &byAPI); err != nil {
			t.Fatal(err)
		}
		for _, api := range []string{"anthropic-messages", "openai-responses"} {
			for _, m := range byAPI[api] {
				got := standard(provider, m.ID, 1, "2026-12-25")
				if checked++; got.Input != m.Cost.Input || got.Output != m.Cost.Output || m.Cost.CacheRead != 0 && got.CacheRead != m.Cost.CacheRead {
					t.Errorf("%s: %+v, and Pi has %+v", m.ID, got, m.Cost)
				}
			}
		}
	}
	if checked < 40 {
		t.Errorf("only %d were checked", checked)
	}
}
