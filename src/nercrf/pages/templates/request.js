const PULSE_MS = 3000;

// A long text may take minutes, so there is no time limit. The server answers /health meanwhile, unless it has stopped.
function watchServer(onSilence) {
  const check = () => fetch("health", { signal: AbortSignal.timeout(2 * PULSE_MS) }).catch(onSilence);
  return setInterval(check, PULSE_MS);
}

// Gives the reply's status and text, or throws an error that can be shown as it is.
async function send(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  const token = document.getElementById("token");
  // A header holds bytes, and the server compares them with the token's UTF-8.
  if (token) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(token.value.trim()))}`;
  const request = new AbortController();
  const watch = watchServer(() => request.abort());
  try {
    const response = await fetch(path, { method, headers, body, signal: request.signal });
    return { status: response.status, text: await response.text() };
  } catch {
    throw new Error("the server cannot be reached. Check the connection and try again.");
  } finally {
    clearInterval(watch);
  }
}

async function ask(method, path, body) {
  const { status, text } = await send(method, path, body);
  let reply = null;
  try {
    reply = JSON.parse(text);
  } catch {
    // A proxy answers with a page of its own.
  }
  if (status === 200 && reply) return reply;
  throw new Error(typeof reply?.error === "string" ? reply.error : `the server is not answering (status ${status}). Try again.`);
}
