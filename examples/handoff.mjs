// Gets a handoff over HTTP with nothing but fetch. Needs Node 18 or later, a worker and `passdown serve`.
//
//   PASSDOWN_API_TOKEN=... node examples/handoff.mjs examples/session.json
import { readFile } from "node:fs/promises";

const baseUrl = process.env.PASSDOWN_URL ?? "http://127.0.0.1:8000";
const token = process.env.PASSDOWN_API_TOKEN;

async function call(method, path, body) {
  const response = await fetch(baseUrl + path, {
    method,
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(`${response.status}: ${answer.error}`);
  return answer;
}

async function handOff(messages) {
  let job = await call("POST", "/v1/jobs", { messages });
  while (job.state === "queued" || job.state === "running") {
    job = await call("GET", `/v1/jobs/${job.id}?wait=30`);
  }
  if (!job.document) throw new Error(`job ${job.id} ${job.state}: ${job.error}`);
  if (job.state === "degraded") console.error(`The model failed, so this is facts only: ${job.error}`);
  return job;
}

// `messages` takes a file's text, as here, or your own array or request body.
const job = await handOff(await readFile(process.argv[2] ?? new URL("session.json", import.meta.url), "utf8"));

// job.messages is the new session, ready to send to the model.
console.log(job.document);
