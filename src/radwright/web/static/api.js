let headers = {};

export function useToken(token) {
  headers = { Authorization: `Bearer ${token}` };
}

/** GET, or POST a form if there are fields. A list is sent as a repeated field. */
export function send(path, fields) {
  if (!fields) return request(path, { headers });
  const body = new FormData();
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) body.append(name, value);
  }
  return request(path, { method: "POST", headers, body });
}

export function sendJson(path, content) {
  const withType = { ...headers, "Content-Type": "application/json" };
  return request(path, { method: "POST", headers: withType, body: JSON.stringify(content) });
}

async function request(path, options) {
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Error("The server did not answer. Start it again, and repeat this: your edits stay here.");
  });
  const answer = await response.json().catch(() => ({ detail: response.statusText }));
  if (!response.ok) throw Object.assign(new Error(answer.detail), { status: response.status, answer });
  return answer;
}
