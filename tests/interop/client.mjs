// node client.mjs ERA CALLS TARGET...: makes the calls with the TypeScript SDK and prints what it understood.
// The handshake era uses the 1.x SDK, and the modern one the 2.x client. TARGET is a URL or a command.
const [era, calls, first, ...args] = process.argv.slice(2);
const modern = era === "modern";
const load = (current, old) => import(`@modelcontextprotocol/${modern ? current : `sdk/client/${old}.js`}`);

const { Client } = await load("client", "index");
const transport = first.startsWith("http://")
  ? new (await load("client", "streamableHttp")).StreamableHTTPClientTransport(new URL(first))
  : new (await load("client/stdio", "stdio")).StdioClientTransport({ command: first, args, env: process.env });
const client = new Client({ name: "test", version: "1" }, modern ? { versionNegotiation: { mode: { pin: "2026-07-28" } } } : {});

await client.connect(transport);
const seen = [await client.listTools(), await client.listPrompts()];
const options = { onprogress() {} };
for (const [name, input] of JSON.parse(calls)) {
  const call = { name, arguments: input };
  seen.push(await (modern ? client.callTool(call, options) : client.callTool(call, undefined, options)));
}
await client.close();
console.log(JSON.stringify(seen));
