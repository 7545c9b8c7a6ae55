// The user's marks, stored in this browser. IndexedDB, because localStorage holds only about a thousand articles.
const STORE_NAME = "marks";

// The true class of each marked text. Each change fires `markschange`.
const labels = new Map();
const otherTabs = new BroadcastChannel(STORE_NAME);

// A text area converts line endings, and the same article may come from a file too.
const normalizeText = (text) => text.replace(/\r\n?/g, "\n").trim();

const database = new Promise((resolve, reject) => {
  const request = indexedDB.open("fnf", 1);
  request.onupgradeneeded = () => request.result.createObjectStore(STORE_NAME, { keyPath: "text" });
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

// Resolves to the result of `createRequest(store)` once the transaction has been committed.
async function runTransaction(mode, createRequest) {
  const transaction = (await database).transaction(STORE_NAME, mode);
  const request = createRequest(transaction.objectStore(STORE_NAME));
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
  });
}

async function writeMarks(createRequest, updateLabels) {
  await runTransaction("readwrite", createRequest);
  updateLabels();
  document.dispatchEvent(new Event("markschange"));
  otherTabs.postMessage(null);
}

export const readMarks = () => runTransaction("readonly", (store) => store.getAll());

export const countMarks = () => labels.size;

export const getMarkedLabel = (text) => labels.get(normalizeText(text));

// Removes the article's mark if `label` is empty.
export function saveMark({ text: rawText, source, prediction, model }, label) {
  const text = normalizeText(rawText);
  if (!label)
    return writeMarks(
      (store) => store.delete(text),
      () => labels.delete(text),
    );
  const mark = {
    text,
    label,
    source,
    verdict: prediction.verdict,
    version: model.version,
    time: new Date().toISOString(),
  };
  return writeMarks(
    (store) => store.put(mark),
    () => labels.set(text, label),
  );
}

export const deleteMarks = () =>
  writeMarks(
    (store) => store.clear(),
    () => labels.clear(),
  );

async function loadLabels() {
  // Where storage is blocked there are no marks, and saving one reports it.
  const marks = await readMarks().catch(() => []);
  labels.clear();
  for (const { text, label } of marks) labels.set(text, label);
  document.dispatchEvent(new Event("markschange"));
}

otherTabs.addEventListener("message", loadLabels);
loadLabels();
