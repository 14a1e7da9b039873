// Calls the service. Paths are relative, so the page also works under a proxy's prefix.

import { askForKey, storedKey } from "./key.js";
import { withQuery } from "./navigation.js";

const REFUSALS = {
  unauthorized: "That key is wrong.",
  predict_key_only: "That key may only predict. This page needs the full key.",
};

class ApiError extends Error {
  constructor({ status, code, detail }) {
    super(detail);
    this.status = status;
    this.code = code;
  }
}

export const get = (path, query) => request("GET", path, { query });
export const post = (path, body, query) => request("POST", path, { body, query });
export const put = (path, body) => request("PUT", path, { body });
export const remove = (path) => request("DELETE", path);
export const getFile = (path) => request("GET", path, { accept: "*/*" });

/** Every item of a paged list. */
export async function getAll(path) {
  const items = [];
  for (let page = {}; page.next !== null; items.push(...page.items)) {
    page = await get(path, { cursor: page.next });
  }
  return items;
}

/** Resolves to decoded JSON, or to a Blob when `accept` names another type. */
export async function request(method, path, options = {}) {
  const key = storedKey();
  const { status, response } = await exchange(method, path, key, options);
  if (status < 300) return options.accept ? response : decode(response);
  const error = await explain(status, response);
  if (!(error.code in REFUSALS)) throw error;
  if (storedKey() === key) await askForKey(key && REFUSALS[error.code]);
  return request(method, path, options);
}

// XMLHttpRequest, because fetch cannot report an upload's progress.
function exchange(method, path, key, { query, body, accept, onProgress }) {
  const call = new XMLHttpRequest();
  const isJson = body !== undefined && !(body instanceof Blob);
  call.open(method, withQuery(path, query));
  call.responseType = "blob";
  call.setRequestHeader("Accept", accept ?? "application/json");
  if (key) call.setRequestHeader("Authorization", `Bearer ${key}`);
  if (body)
    call.setRequestHeader("Content-Type", `application/${isJson ? "json" : "octet-stream"}`);
  if (onProgress) call.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
  return new Promise((resolve, reject) => {
    call.onload = () => resolve(call);
    call.onerror = () => reject(unreachable());
    call.send(isJson ? JSON.stringify(body) : body);
  });
}

const decode = async (blob) => (blob?.size ? JSON.parse(await blob.text()) : null);

async function explain(status, blob) {
  // A proxy in between answers in its own form.
  const isOurs = blob?.type.startsWith("application/problem+json");
  const detail = `The request failed with status ${status}; try again.`;
  return new ApiError(isOurs ? await decode(blob) : { status, detail });
}

function unreachable() {
  const detail = "The service did not answer. Check that it is running, then try again.";
  return new ApiError({ status: 503, detail });
}
