// Prints internal/model/price/prices.txt from pydantic's genai-prices. Pi's catalogue supplies the models that
// it lacks, and where the two disagree that is said on standard error. Both are pinned in .ci/node/agents.
//
//   node scripts/prices/update.mts > internal/model/price/prices.txt
import * as genai from "../../.ci/node/agents/node_modules/@pydantic/genai-prices/dist/index.js";
import { MODELS } from "../../.ci/node/agents/node_modules/@earendil-works/pi-ai/dist/models.generated.js";
import pinned from "../../.ci/node/agents/package.json" with { type: "json" };

/** Sandpit's providers, by their names in genai-prices and in Pi. */
const providers: Record<string, string> = {
  anthropic: "anthropic", openai: "openai", google: "google", aws: "amazon-bedrock", azure: "azure",
  openrouter: "openrouter", mistral: "mistral", groq: "groq", deepseek: "deepseek", "x-ai": "xai", together: "together",
  fireworks: "fireworks", cerebras: "cerebras", moonshotai: "moonshotai", minimax: "minimax", zai: "zai",
  baseten: "baseten", meta: "meta", "github-copilot": "github-copilot", vercel: "vercel-ai-gateway",
};

type Rates = { input: number; output: number; cacheRead: number; cacheWrite: number; imageOutput?: number };
type PiModel = { id: string; cost: Rates & { tiers?: (Rates & { inputTokensAbove: number })[] } };
/** The prices are those of the table's columns. */
type Row = { tier: string; from: string; above: number; prices: number[] };

function namesIn(match: genai.MatchLogic): string[] {
  if ("or" in match) return match.or.flatMap(namesIn);
  if ("and" in match || "regex" in match) return [];
  return Object.values(match);
}

function at(price: genai.ModelPrice[string], above: number): number | undefined {
  return typeof price === "object" ? (price.tiers.findLast((t) => t.start <= above)?.price ?? price.base) : price;
}

function rowsOf(tier: string, from: string, p: genai.ModelPrice): Row[] {
  const starts = Object.values(p).flatMap((price) => (typeof price === "object" ? price.tiers.map((t) => t.start) : []));
  return [...new Set([0, ...starts])].sort((a, b) => a - b).map((above) => {
    const input = at(p.input_mtok, above) ?? 0;
    const write = at(p.cache_write_mtok, above);
    const hour = at(p.cache_write_1h_mtok, above) ?? 2 * input;
    const [output, search] = [at(p.output_mtok, above) ?? 0, at(p.web_searches_kcount, above) ?? 0];
    return { tier, from, above, prices: [input, output, at(p.cache_read_mtok, above) ?? input, write ?? input, hour, search] };
  });
}

/** A price that depends on the time of day counts all day, as the dearer one is listed last. */
function genaiRows(model: genai.ModelInfo): Row[] {
  const periods = new Map<string, genai.ModelPrice>();
  let from = "-";
  for (const { constraint, prices } of Array.isArray(model.prices) ? model.prices : [{ prices: model.prices }]) {
    from = constraint?.type === "start_date" ? constraint.start_date : from;
    periods.set(from, prices);
  }
  const latest = periods.get(from) ?? {};
  const rows = [...periods].flatMap(([start, prices]) => rowsOf("standard", start, prices));
  for (const { when, constraint, prices } of model.price_variants ?? []) {
    if (when.service_tier === "priority" || when.service_tier === "flex") {
      const start = constraint?.type === "start_date" ? constraint.start_date : "-";
      rows.push(...rowsOf(when.service_tier, start, { ...latest, ...prices }));
    }
  }
  // Sandpit counts tokens of text only, so it would charge too little for a model that draws or speaks.
  const other = Object.keys(latest).some((key) => /output_(audio|image|video)|hours|mchars|kpages/.test(key));
  return other || latest.input_mtok === undefined ? [] : rows;
}

/** Pi gives 0 for a price that it doesn't know. */
function piRows({ cost }: PiModel, search: number): Row[] {
  if (cost.input <= 0 || cost.imageOutput !== undefined) return [];
  return [{ ...cost, inputTokensAbove: 0 }, ...(cost.tiers ?? [])].map((r) => ({
    tier: "standard", from: "-", above: r.inputTokensAbove,
    prices: [r.input, r.output, r.cacheRead || r.input, r.cacheWrite || r.input, 2 * r.input, search],
  }));
}

function print(source: string, names: string[], rows: Row[]): void {
  if (rows.length === 0 || names.length === 0) return;
  console.log(`${source} ${names.join(" ")}`);
  rows.sort((a, b) => (a.from < b.from ? -1 : Number(a.from > b.from)));
  for (const { tier, from, above, prices } of rows) {
    console.log(`\t${tier} ${from} ${above} ${prices.map((price) => Number(price.toPrecision(6))).join(" ")}`);
  }
}

const { "@pydantic/genai-prices": genaiVersion, "@earendil-works/pi-ai": piVersion } = pinned.dependencies;
console.log(`# Written by scripts/prices/update.mts from pydantic's genai-prices ${genaiVersion} and Pi ${piVersion}, both under the MIT licence.
# Under each [provider] a line gives a source and a model's names. The rows below it are in US dollars per million tokens,
# and per thousand searches. A row holds from its date, for prompts of more tokens than "above".
#\ttier from above input output cache_read cache_write cache_write_1h search`);

const catalogue: Record<string, Record<string, PiModel>> = MODELS;
const table = (await genai.waitForUpdate()) ?? [];
for (const [id, piID] of Object.entries(providers)) {
  console.log(`[${id}]`);
  const models = table.find((provider) => provider.id === id)?.models ?? [];
  const piModels = Object.values(catalogue[piID] ?? {});
  const priced = (name: string) => genai.calcPrice({}, name, { providerId: id })?.model;
  for (const model of models) {
    // Its patterns would also price a model that nobody has listed, so only the names that they spell out are kept.
    const names = new Set([model.id, ...namesIn(model.match), ...piModels.map((m) => m.id)].map((n) => n.toLowerCase()));
    print("genai", [...names].filter((name) => !/\s|[-@:.]$/.test(name) && priced(name) === model), genaiRows(model));
  }
  const search = Math.max(0, ...models.flatMap(genaiRows).map((row) => row.prices[5] ?? 0));
  for (const model of piModels) {
    const known = priced(model.id);
    const theirs = piRows(model, id === "google" ? 14 : Math.min(search, 10));
    const ours = known && genaiRows(known).findLast((row) => row.tier === "standard" && row.above === 0);
    if (!known) {
      print("pi", [model.id.toLowerCase()], theirs);
    } else if (ours && theirs[0] && ours.prices.slice(0, 3).some((price, i) => Math.abs(price - (theirs[0]?.prices[i] ?? 0)) > 1e-6)) {
      console.error(`${id} ${model.id}: genai-prices has ${ours.prices.slice(0, 3)}, and Pi ${theirs[0].prices.slice(0, 3)}`);
    }
  }
}
