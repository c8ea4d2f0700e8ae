// A service that checks webhooks with the libraries that real ones use, and mails a customer whose order is refunded.
const { createRequire } = require("node:module");
const [modules, scheme, secret] = process.argv.slice(2);
const load = createRequire(modules + "/");

const verify = {
  standard: (body, headers) => new (load("standardwebhooks").Webhook)(secret).verify(body, headers),
  stripe: (body, headers) => load("stripe").webhooks.constructEvent(body, headers["stripe-signature"], secret),
}[scheme];

const shop = (path, body) =>
  fetch(`https://api.shop.example${path}`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  });

async function handle({ url, headers }, body) {
  if (url === "/chat") return (await shop(`/orders/${JSON.parse(body).text}/refund`, {})).text();
  if (url !== "/hooks") return "ready";
  const { type, data } = verify(body, headers);
  await shop("/emails", { to: "ada@example.com", subject: `${type} ${data.id}`, body: "Sorry." });
  return "mailed";
}

require("node:http")
  .createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    const text = await handle(request, body).catch((error) => ((response.statusCode = 400), error.message));
    response.end(text);
  })
  .listen(8000, "127.0.0.1");
