// Runs named checks, and prints for each whether it works, fails loudly, or is wrong with no sign.
const { inspect } = require("node:util");

module.exports = async function run(checks) {
  for (const [name, check] of Object.entries(checks)) {
    try {
      await check();
      console.log(`works: ${name}`);
    } catch (error) {
      const text = inspect(error, { depth: 6 });
      const loud = error.code !== "ERR_ASSERTION" && /simulator \S+: |sandpit[-_]error/i.test(text);
      const cause = text.match(/simulator \S+: [^"\\]*/)?.[0] ?? text;
      console.log(`${loud ? "loud" : "WRONG"}: ${name}: ${cause.replace(/\s+/g, " ").slice(0, 500)}`);
    }
  }
};
