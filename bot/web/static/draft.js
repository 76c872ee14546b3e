// Sends what is typed to the server, so that Back or a closed tab loses nothing.
const form = document.querySelector("[data-draft]");
const unsent = new Map();
let sending = false;

async function send() {
  const fields = new Map(unsent);
  const answer = await fetch(form.dataset.draft, { method: "POST", body: new URLSearchParams([...fields]), keepalive: true });
  if (!answer.ok) throw new Error(answer.statusText);
  for (const [name, value] of fields) if (unsent.get(name) === value) unsent.delete(name);
}

// One request at a time, or an older value could arrive last.
async function sendAll() {
  if (sending) return;
  sending = true;
  try {
    while (unsent.size) await send();
  } catch {
    // It is tried again with the next key, and when the page is left.
  }
  sending = false;
}

form.addEventListener("input", ({ target }) => {
  unsent.set(target.name, target.value);
  sendAll();
});
form.addEventListener("submit", () => unsent.clear());
addEventListener("pagehide", () => unsent.size && navigator.sendBeacon(form.dataset.draft, new URLSearchParams([...unsent])));
