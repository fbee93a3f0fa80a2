// Talking to unmask/ui/server.py, through Gradio's HTTP API.

const HEARTBEAT_MS = 2000;

/** The server's settings; null if it has gone, or was started again with another token. */
export async function settings() {
  const response = await fetch("settings").catch(() => null);
  return response?.ok ? response.json() : null;
}

/** Calls `listener` with whether the server is there, for as long as the page is open. */
export function watch(listener) {
  setTimeout(async () => {
    listener(Boolean(await settings()));
    watch(listener);
  }, HEARTBEAT_MS);
}

/** Gives the file's path on the server. */
export async function upload(file, signal) {
  const body = new FormData();
  body.append("files", file, crypto.randomUUID()); // so that two uploads of one photo do not share a path
  const [path] = await (await request("upload", { method: "POST", body, signal })).json();
  return path;
}

/** Queues a call and gives its result. Aborting the signal stops the work on the server too. */
export async function call(endpoint, data, signal, onProgress) {
  const headers = { "Content-Type": "application/json" };
  // Not under the signal: a call that nobody has listened to would run to its end.
  const queued = await (await request(`call/${endpoint}`, { method: "POST", headers, body: JSON.stringify({ data }) })).json();
  const events = await request(`call/${endpoint}/${queued.event_id}`);
  const reader = events.body.pipeThrough(new TextDecoderStream(), { signal }).getReader();
  for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    signal?.throwIfAborted();
    for (const line of lines.filter((line) => line.startsWith("data: ["))) {
      const [message] = JSON.parse(line.slice("data: ".length));
      if ("error" in message) throw new Error(message.error);
      if ("result" in message) return message.result;
      onProgress?.(message);
    }
  }
  throw new Error("the server did not finish its answer");
}

async function request(path, options) {
  const response = await fetch(`gradio_api/${path}`, options);
  if (!response.ok) throw new Error(await response.text());
  return response;
}
